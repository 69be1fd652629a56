#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The guest's half of test_driver.py: driver_guest.sh BUILD SCENARIO... Each scenario leaves
# a directory in $TMPDIR, with its recording, output and status, for the host to judge.
# shellcheck disable=SC2016 # Inner shells expand what is in single quotes.
# shellcheck source=tests/e2e/guest.sh
. "$(dirname "$0")/guest.sh"

traced() {
	"$xeprobe" record --sim -t time,driver -- "${strace[@]}" "$@"
}

level_zero() {
	traced "$examples/mandelbrot-ze" 32
}

opencl() {
	traced "$examples/mandelbrot-cl" 32
}

# This runtime ignores its cache of compiled kernels if any IGC_ variable is set.
on_xe() {
	"$here/../../scripts/current" -- "$xeprobe" record --sim=bmg -t time,driver -- \
		env -u IGC_EnableZEBinary "${strace[@]}" "$@"
}

# Left alone, the runtime stops a ring that idles for 5 ms, and in the guest every ring does.
xe_level_zero() {
	NEOReadDebugKeys=1 EnableDirectSubmissionController=0 on_xe "$examples/mandelbrot-ze" 32
}

xe_opencl() {
	on_xe "$examples/mandelbrot-cl" 32
}

# In a pid namespace: a child, a grandchild, one in a deeper namespace and one that lives through an
# exec. A stranger uses the GPU while the command waits for it.
family() {
	mkfifo begun ended
	"$xeprobe" sim -- unshare --pid --fork --mount-proc bash -c '
		(read -r <begun; "$calls" $node submit 1 50; echo >ended) &
		"$xeprobe" record -t driver -- bash -c "$0"' '
		"$calls" $node submit 1 1 &
		echo $! >child
		wait
		(sh -c "\"\$calls\" $node submit 2 2; true")
		unshare --pid --fork "$calls" $node submit 1 3
		echo >begun; read -r <ended
		"$calls" $node contexts >contexts.json
		echo $$ >parent
		exec "$calls" $node submit 1 5'
}

unprivileged() {
	"$xeprobe" sim -- setpriv --bounding-set=-all "$xeprobe" record -t driver -- echo ran
}

# For each set of capabilities: doctor's row, and "ran" if the driver tool could be used.
capabilities() {
	local held
	for held in +bpf,+perfmon +bpf +perfmon; do
		setpriv --bounding-set="-all,$held" "$xeprobe" doctor --csv | grep ^privilege, | cut -d, -f2
		"$xeprobe" sim -- setpriv --bounding-set="-all,$held" "$xeprobe" record -t driver -- echo ran ||
			echo refused
	done
}

no_btf() {
	"$xeprobe" sim -- unshare --mount sh -c \
		'mount -t tmpfs none /sys/kernel/btf && "$xeprobe" record -t driver -- echo ran'
}

# From here on the guest has real nodes: i915's is renderD129, after vgem's.
no_gpu() {
	modprobe vgem
	"$xeprobe" record -t driver -- echo ran
}

real() {
	modprobe vgem
	"$here/bind_i915.sh"
	"$xeprobe" record -t driver -- "${strace[@]}" \
		sh -c '"$calls" /dev/dri/renderD129 submit 2 10; "$calls" $node submit 1 7'
}

no_permission() {
	chmod 000 /dev/dri/renderD129
	setpriv --bounding-set=-all "$xeprobe" record -- echo ran
}

# The collector is stopped while more happens than its ring holds.
flood() {
	"$xeprobe" record -t driver -- sh -c \
		'kill -STOP $PPID; "$calls" /dev/dri/renderD129 submit 2 70000; kill -CONT $PPID'
}

run_scenarios "${@:2}"
