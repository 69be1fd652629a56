// SPDX-License-Identifier: MIT
// Elements and figures. All text goes through element() or visible(), and never through innerHTML.

// A map's keys and values have 64 bits, which JSON.parse() would round. No string holds a bare quote.
const data = JSON.parse(document.getElementById("data").textContent
	.replace(/(,"(?:key|last_key|value)":)(-?\d{16,})(?=[,}])/g, '$1{"digits":"$2"}'));
const views = new Map(data.views.map(view => [view.name, view]));
for (const row of views.get("maps")?.data.rows ?? [])
	for (const name in row)
		row[name] = row[name]?.digits ? BigInt(row[name].digits) : row[name];

// Control characters, and the marks that reorder text, as the terminal's views show them.
function visible(text) {
	return String(text).replace(/[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, c => {
		const code = c.charCodeAt(0);
		return code < 0x80 ? `\\x${d3.format("02x")(code)}` : `\\u${d3.format("04x")(code)}`;
	});
}

// element("p.note", {title: "…"}, children…). Children that are false or null are left out.
function element(selector, properties, ...children) {
	const [tag, ...classes] = selector.split(".");
	const node = Object.assign(document.createElement(tag), properties);
	node.classList.add(...classes);
	for (const child of children.flat(Infinity))
		if (child !== false && child != null)
			node.append(child instanceof Node ? child : visible(child));
	return node;
}

function scaled(value, step, units) {
	let at = 0;
	for (; Math.abs(value) >= step && at < units.length - 1; at++)
		value /= step;
	return `${at && Math.abs(value) < 100 ? value.toPrecision(3) : Math.round(value)} ${units[at]}`;
}

const formats = {
	text: String,
	id: String,
	list: items => [items].flat().join(", "),
	bool: value => value ? "yes" : "no",
	offset: value => `0x${value.toString(16)}`,
	count: value => Number(value) % 1 ? String(+value.toPrecision(9)) : value.toLocaleString("en"),
	bytes: value => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]),
	duration: ns => scaled(ns, 1000, ["ns", "µs", "ms", "s"]),
	time: ns => `${(ns / 1e9).toFixed(6)} s`,
	share: d3.format(".1%"),
	ratio: d3.format(".3f"),
};

const format = (type, value) => value == null ? "–" : formats[type](value);
const baseName = path => path.slice(path.lastIndexOf("/") + 1);
const note = (...text) => element("p.note", {}, text);
const heading = text => element("h2", {}, text);
const button = (text, onclick) => element("button", { onclick }, text);
const heat = fraction => `rgb(var(--heat) / ${0.65 * Math.sqrt(fraction || 0)})`;

// `entries` are pairs of a colour of page.css and its meaning.
function legend(entries) {
	return element("div.legend", {}, entries.map(([colour, text]) => element("span", {},
		element("i", { style: `background: var(--${colour})` }), text)));
}

// `options` are pairs of a value and its text.
function choice(label, options, onchange) {
	return element("select", { ariaLabel: label, onchange: event => onchange(event.target.value) },
		options.map(([value, text]) => element("option", { value }, text)));
}

function notesOf(view) {
	return view.notes.split("\n").filter(Boolean).map(line => line.replace(/^xeprobe: /, ""));
}
