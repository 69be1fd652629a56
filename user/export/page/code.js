// SPDX-License-Identifier: MIT
// A kernel's source beside its assembly and its graph. A choice in one marks the other two.

// A listing holds this many rows at a time, around the chosen one.
const LISTING_ROWS = 1500;

const kernels = new Map(data.kernels.map(({ facts, instructions, ...rest }) => {
	const [id, symbol, name, code, variant, simd, noLines, estimated, unit] = facts;
	return [id, { id, symbol, name, code, variant, simd, noLines, estimated, unit, ...rest,
		instructions: instructions.map(([pc, block, text, source, line, threads, lanes]) =>
			({ pc, block, text, source, line, threads, lanes })) }];
}));
const kernelsByCode = new Map([...kernels.values()].map(kernel => [`${kernel.code} ${kernel.symbol}`, kernel]));
const sources = new Map(data.sources.map(([id, path, ...lines]) => [id, { id, path, lines }]));

// Several sources may have one path, as each process numbers its programs from 1.
function firstOfLine(kernelId, file, line) {
	return line && kernels.get(kernelId)?.instructions.find(i => i.line === line && sources.get(i.source)?.path === file);
}

// Null if the page lacks the kernel.
function placeLink(kernelId, instruction) {
	return kernels.has(kernelId) ? `#code/${kernelId}${instruction ? `/${instruction.pc}` : ""}` : null;
}

const hottest = rows => rows[d3.scan(rows, (a, b) => (b.threads ?? -1) - (a.threads ?? -1))];

// A row is {label, text, threads, lanes, instructions, starts}. Returns a function that marks rows.
function listing(pane, kernel, rows, choose) {
	const most = d3.max(rows, row => row.threads);
	const body = element("tbody", {});
	let first = -Infinity, shown = [], cursor = 0;

	function drawAround(index) {
		first = Math.max(0, Math.min(index - LISTING_ROWS / 2, rows.length - LISTING_ROWS));
		const end = Math.min(first + LISTING_ROWS, rows.length);
		const edge = (to, count) => count > 0 && element("tr", { onclick: () => pick(to) },
			element("td", { colSpan: 4 }, `… ${format("count", count)} more`));
		shown = rows.slice(first, end).map((row, i) => element(row.starts ? "tr.starts" : "tr", { onclick: () => pick(first + i) },
			element("td", {}, row.label),
			element("td", { style: `background: ${heat(row.threads / most)}` }, row.threads == null ? "" : format("count", row.threads)),
			element("td", {}, row.threads && kernel.simd ? d3.format(".0%")(row.lanes / row.threads / kernel.simd) : ""),
			element("td", { title: visible(row.path ?? row.text) }, row.text)));
		body.replaceChildren(...[edge(first - 1, first), ...shown, edge(end, rows.length - end)].filter(Boolean));
	}

	function reveal(index) {
		cursor = index;
		if (!shown[index - first])
			drawAround(index);
		const top = shown[index - first]?.offsetTop;
		if (top < pane.scrollTop + 30 || top > pane.scrollTop + pane.clientHeight - 50)
			pane.scrollTop = top - pane.clientHeight / 3;
	}

	function pick(index) {
		reveal(index);
		choose(rows[index].instructions, pane);
		shown[index - first].classList.add("chosen");
	}

	pane.onkeydown = event => {
		const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
		if (step && rows[cursor + step]) {
			event.preventDefault();
			pick(cursor + step);
		}
	};
	drawAround(0);
	pane.replaceChildren(element("table.listing", {}, element("thead", {}, element("tr", {},
		["", "executed", "lanes", ""].map(text => element("th", {}, text)))), body));
	return (chosen, origin) => {
		const isChosen = row => row.instructions.some(instruction => chosen.has(instruction));
		if (origin !== pane && rows.some(isChosen))
			reveal(rows.indexOf(hottest(rows.filter(isChosen))));
		shown.forEach((tr, i) => tr.classList.toggle("chosen", isChosen(rows[first + i])));
	};
}

// Each file that the kernel has code from, with the sums of its lines.
function sourceRows(kernel) {
	const files = d3.nest().key(i => i.source).key(i => i.line).map(kernel.instructions.filter(i => i.line));
	return files.entries().flatMap(({ key, value: byLine }) => {
		const { path, lines } = sources.get(+key) ?? { path: "", lines: [] };
		const numbers = new Set([...d3.range(1, lines.length + 1), ...byLine.keys().map(Number)]);
		return [{ label: "", path, text: `// ${baseName(path)}${lines.length ? "" : " (its text was not recorded)"}`, instructions: [], starts: true },
			...[...numbers].sort(d3.ascending).map(line => {
				const instructions = byLine.get(line) ?? [];
				const sum = name => instructions.some(i => i[name] != null) ? d3.sum(instructions, i => i[name]) : null;
				return { label: line, text: lines[line - 1] ?? "", threads: sum("threads"), lanes: sum("lanes"), instructions };
			})];
	});
}

// Returns a function that marks the line of a pc, or else the hottest line.
function showKernel(kernel, [sourcePane, assemblyPane, graphPane]) {
	const lines = sourceRows(kernel);
	const assembly = kernel.instructions.map((instruction, i, all) => ({
		...instruction, label: format("offset", instruction.pc), instructions: [instruction],
		starts: i > 0 && all[i - 1].block !== instruction.block,
	}));
	const choose = (instructions, origin) => markers.forEach(mark => mark(new Set(instructions), origin));
	const markers = [listing(sourcePane, kernel, lines, choose), listing(assemblyPane, kernel, assembly, choose),
		drawGraph(graphPane, kernel, choose)];
	if (!lines.length)
		sourcePane.replaceChildren(note(`No source lines: ${kernel.noLines ?? "the kernel has none"}.`));
	if (!assembly.length)
		assemblyPane.replaceChildren(note("The recording has no assembly of this kernel."));
	return pc => {
		const hasPc = row => row.instructions.some(i => i.pc === pc);
		choose((lines.find(hasPc) ?? assembly.find(hasPc) ?? hottest(lines))?.instructions ?? []);
	};
}

function buildCode(section) {
	if (!kernels.size)
		return section.append(note("The recording has no kernels."));
	const picker = choice("Kernel", [...kernels.values()].map(kernel =>
		[kernel.id, kernel.name + (kernel.variant ? ` (${kernel.variant})` : "")]), id => location.hash = `#code/${id}`);
	const facts = element("span.note", {});
	const titles = ["Source", "Assembly", "Control flow"];
	const panes = titles.map((title, i) => element(i < 2 ? "div.pane" : "div.pane.graph", { tabIndex: 0, ariaLabel: title }));
	let current, mark;

	section.append(element("div.controls", {}, element("label", {}, "Kernel: ", picker), facts),
		element("div.panes", {}, panes.map((pane, i) => element("div", {}, heading(titles[i]), pane))));
	return (id, pc) => {
		const kernel = kernels.get(id) ?? current ?? kernels.values().next().value;
		if (kernel !== current) {
			const counted = kernel.instructions.some(i => i.threads != null);
			picker.value = kernel.id;
			facts.textContent = `SIMD${kernel.simd ?? "?"}, ` + (!counted ? "not counted"
				: `${format("count", d3.sum(kernel.instructions, i => i.threads))} instructions executed${kernel.estimated ? " (estimated)" : ""}`);
			mark = showKernel(kernel, panes);
		}
		if (kernel !== current || pc != null)
			mark(pc);
		current = kernel;
	};
}
