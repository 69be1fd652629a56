// SPDX-License-Identifier: MIT
// Sortable tables. A column is [name, type, heading, whether it is shown at first].

const ROWS_AT_A_TIME = 200;

function linkOf(row, name) {
	if (name === "start_ns" && row.length_ns != null)
		return `#timeline/${row.start_ns}/${row.start_ns + row.length_ns}`;
	const kernel = row.symbol != null && kernelsByCode.get(`${row.code} ${row.symbol}`);
	if (kernel && name === "kernel")
		return `#code/${kernel.id}`;
	if (kernel && /^(other_)?line$/.test(name) && row[name])
		return placeLink(kernel.id, firstOfLine(kernel.id, row[name.replace("line", "file")], row[name]));
	if (kernel && /^(other_)?pc$/.test(name) && row[name] != null)
		return `#code/${kernel.id}/${row[name]}`;
	return null;
}

function table(columns, allRows) {
	const rows = [...allRows];
	const isNumber = type => !["text", "list", "bool"].includes(type);
	const body = element("tbody", {});
	const more = button("", () => draw(body.rows.length + 5 * ROWS_AT_A_TIME));

	function cell(row, [name, type]) {
		const whole = format(type, row[name]), href = linkOf(row, name);
		const text = row[name] && name.endsWith("file") ? baseName(whole) : whole;
		return element(isNumber(type) ? "td.number" : "td", { title: visible(row[name] ?? "not measured") },
			href ? element("a", { href }, text) : text);
	}

	function draw(count) {
		body.replaceChildren(...rows.slice(0, count).map(row =>
			element("tr", {}, columns.map(column => cell(row, column)))));
		more.hidden = count >= rows.length;
		more.textContent = `Show more of the ${format("count", rows.length)} rows`;
	}

	function sort(head, name, type) {
		const descending = head.ariaSort ? head.ariaSort === "ascending" : isNumber(type);
		const compare = descending ? d3.descending : d3.ascending;
		heads.forEach(other => other.ariaSort = null);
		head.ariaSort = descending ? "descending" : "ascending";
		rows.sort((a, b) => (a[name] == null) - (b[name] == null) || compare(a[name], b[name]));
		draw(body.rows.length);
	}

	const heads = columns.map(([name, type, title]) => element(isNumber(type) ? "th.number" : "th", {},
		button(title ?? name.replace(/_ns$/, "").replaceAll("_", " "),
			event => sort(event.target.parentNode, name, type))));
	draw(ROWS_AT_A_TIME);
	return element("div.scroll", {},
		element("table.rows", {}, element("thead", {}, element("tr", {}, heads)), body), more);
}

// Without the columns that hold nothing.
function viewTable(view, rows, isWanted = ([name, , , shown]) => shown || ["kernel", "line"].includes(name)) {
	const columns = view.columns.filter(column => isWanted(column) && rows.some(row => row[column[0]] != null));
	return rows.length ? table(columns, rows) : note("No rows.");
}

function viewNotes(view) {
	return [view.isCut && `only the first ${format("count", view.data.rows.length)} rows are here; all are in: xeprobe report ${view.name}`,
		...notesOf(view)].filter(Boolean).map(text => note("Note: ", text));
}

function buildTables(section) {
	const names = [...views.keys()].filter(name => !["summary", "findings"].includes(name));
	const picker = choice("Table", names.map(name => [name, name]), draw);
	const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter", oninput: draw });
	const showsAll = element("input", { type: "checkbox", onchange: draw });
	const body = element("div", {});

	function draw() {
		const view = views.get(picker.value), wanted = filter.value.toLowerCase();
		const rows = view.data.rows.filter(row => Object.values(row).join("\n").toLowerCase().includes(wanted));
		body.replaceChildren(heading(view.about[0].toUpperCase() + view.about.slice(1)),
			viewTable(view, rows, showsAll.checked ? () => true : undefined), ...viewNotes(view));
	}

	picker.value = views.has("kernels") ? "kernels" : names[0];
	section.append(element("div.controls", {}, picker, filter, element("label", {}, showsAll, " all columns")), body);
	draw();
}

function buildFindings(section) {
	const view = views.get("findings");
	const hidden = ["symbol", "code", "pid", "comm", "container"];
	section.append(heading("Races, accesses out of bounds and uninitialised reads"),
		view.data.rows.length ? viewTable(view, view.data.rows, ([name]) => !hidden.includes(name)) : note("None was found."),
		...viewNotes(view));
}
