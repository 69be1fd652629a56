// SPDX-License-Identifier: MIT
// The flame graph, from the process down to the lines of its kernels.

const FRAME_HEIGHT = 22, NARROWEST_FRAME = 0.002;

function lineFrame(kernel, file, line) {
	const first = firstOfLine(kernel, file, line), text = sources.get(first?.source)?.lines[line - 1]?.trim();
	return { name: `${baseName(file)}:${line}${text ? ` · ${text}` : ""}`, colour: "compile", href: placeLink(kernel, first) };
}

function stackTree() {
	const texts = [];
	const textOf = name => typeof name === "number" ? texts[name] : (texts.push(name), name);
	const newNode = facts => ({ ...facts, values: [0, 0], children: new Map() });
	const root = newNode({ name: "all", colour: "other" });

	function child(parent, key, facts) {
		if (!parent.children.has(key))
			parent.children.set(key, newNode(facts));
		return parent.children.get(key);
	}

	for (const [instructions, ns, kernel, kernelAt, line, ...names] of data.stacks) {
		const [file, ...frames] = names.map(textOf);
		let node = root;
		frames.forEach((name, depth) => {
			const onGpu = depth >= kernelAt;
			node = child(node, `${onGpu && kernel} ${name}`, {
				name, colour: !onGpu ? (depth ? "call" : "other") : kernel ? "kernel" : "copy",
				href: onGpu && kernel ? placeLink(kernel) : null,
			});
		});
		if (line)
			node = child(node, `${file}:${line}`, lineFrame(kernel, file, line));
		node.values[0] += instructions;
		node.values[1] += ns;
	}
	return root;
}

function buildFlame(section) {
	const tree = stackTree();
	const metrics = [[0, "instructions"], [1, "GPU time"]].filter(([i]) => data.stacks.some(stack => stack[i]));
	if (!metrics.length)
		return section.append(note("The recording has no counts or GPU times of launches."));
	const picker = choice("Width", metrics, layOut);
	const frames = element("div.flame", {}), detail = element("div.detail", { ariaLive: "polite" });
	let root;

	function describe(node) {
		const value = +picker.value ? format("duration", node.value) : `${format("count", node.value)} instructions`;
		return `${value} (${format("share", node.value / root.value)}) in ${node.data.name}`;
	}

	function zoomTo(focus) {
		const x = d3.scaleLinear().domain([focus.x0, focus.x1]).clamp(true);
		const nodes = [...focus.ancestors().slice(1).reverse(), ...focus.descendants()]
			.filter(node => x(node.x1) - x(node.x0) >= NARROWEST_FRAME);
		frames.style.height = `${FRAME_HEIGHT * (d3.max(nodes, node => node.depth) + 1)}px`;
		frames.replaceChildren(...nodes.map(node => node.button = element("button", {
			style: `left: ${100 * x(node.x0)}%; width: ${100 * (x(node.x1) - x(node.x0))}%; ` +
				`top: ${FRAME_HEIGHT * node.depth}px; background: var(--${node.data.colour})`,
			title: visible(describe(node)),
			onclick: () => node.data.href && !node.children ? location.hash = node.data.href : zoomTo(node),
			onfocus: () => detail.replaceChildren(element("span", {}, describe(node), " ",
				node.data.href && element("a", { href: node.data.href }, "source"))),
		}, node.data.name)));
		focus.button.focus({ preventScroll: true });
	}

	function layOut() {
		root = d3.hierarchy(tree, node => [...node.children.values()]).sum(node => node.values[picker.value]);
		zoomTo(d3.partition()(root.sort((a, b) => b.value - a.value)));
	}

	section.append(element("div.controls", {}, element("label", {}, "Width: ", picker),
		legend([["call", "CPU frame"], ["kernel", "kernel or its function"], ["compile", "line"], ["copy", "transfer"]])),
		frames, detail,
		note("Choose a frame to zoom in, or a line to see its source. GPU time is divided among lines by their instructions."));
	if (!/\bcallpath\b/.test(views.get("summary").data.rows[0]?.tools))
		section.append(note("For the CPU's frames, record with -t time,count,callpath."));
	layOut();
}
