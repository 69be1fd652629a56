#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Binds the real i915 driver to QEMU's ati-vga, in a guest that has one at slot 5, as a Skylake whose
# engines never start. Its node answers queries and refuses submissions.
set -euo pipefail
device=/sys/bus/pci/devices/0000:00:05.0
if [[ ! -e /run/job/script || $(<$device/vendor) != 0x1002 ]]; then
	echo "run this in scripts/vm --qemu '-device ati-vga,addr=5,romfile='" >&2
	exit 1
fi
modprobe i915 disable_display=1 enable_guc=0

# A GVT-g information page in the registers makes the driver skip its handshakes with the chip.
read -r registers _ <$device/resource
for field in 0=0x76544776 4=0x47765447 8=1 16=0x1c 0x44=0x4000 0x48=0x4000 0x4c=0x3fffc000 0x50=4; do
	busybox devmem $((registers + 0x78000 + ${field%=*})) 32 "${field#*=}"
done
# The size of the GTT.
printf '\100\000' | dd of=$device/config bs=1 seek=80 conv=notrunc status=none
read -r description _ < <(grep -m 1 -P ' skl_gt2_info\t\[i915\]' /proc/kallsyms)
echo "1002 5046 ffffffff ffffffff 0 0 $description" >/sys/bus/pci/drivers/i915/new_id
