# SPDX-License-Identifier: MIT
"""Every include and call follows the direction that the tables of docs/design.md give."""
import json
import re
import unittest
from pathlib import Path

from support import BUILD, ROOT, run

ROWS = [line.split("|")[1:-1] for line in (ROOT / "docs/design.md").read_text().splitlines()
        if line.startswith("| `")]


def paths_in(cell):
    return re.findall(r"`([^`]+)`", cell)


MAY_USE = {folder: paths_in(row[2]) for row in ROWS if len(row) == 3 and row[2].strip() != "anything"
           for folder in paths_in(row[0])}
PARTS = [folder for row in ROWS if len(row) == 2 for folder in paths_in(row[0])]


def within_reach(path):
    return (path, *(further for used in MAY_USE.get(path, ()) for further in within_reach(used)))


def includes(folder):
    """Pairs of a file in the folder and a header of the project that it names, both from the root."""
    return [(source.relative_to(ROOT), str(header.relative_to(ROOT)))
            for source in (ROOT / folder).rglob("*.[ch]")
            for name in re.findall(r'^#\s*include ["<](.+)[">]', source.read_text(), re.M)
            for header in (ROOT / name, ROOT / "include" / name) if header.is_relative_to(ROOT) and header.is_file()]


def symbols(part):
    """The project's names that the part's objects define, and those that they lack."""
    objects = [Path(unit["directory"], re.search(r" -o (\S+)", unit["command"])[1])
               for unit in json.loads((BUILD / "compile_commands.json").read_text())
               if unit["file"].startswith(str(ROOT / part) + "/") and "/xp-user.dir/" in unit["command"]]
    found = re.findall(r" GLOBAL +\w+ +(\w+) (xp_\w+)$", run("readelf", "-sW", *objects).stdout, re.M)
    return {name for section, name in found if section != "UND"}, {name for section, name in found if section == "UND"}


class Design(unittest.TestCase):
    maxDiff = None

    def test_a_folder_uses_only_what_its_row_allows(self):
        self.assertTrue(includes("injector/agent/") and "injector/agent/" in MAY_USE)
        self.assertEqual([f"{source}: {header}" for folder in MAY_USE for source, header in includes(folder)
                          if not header.startswith(within_reach(folder))], [])

    def test_the_rows_have_no_cycle(self):
        order = list(MAY_USE)
        self.assertEqual([f"{folder}: {used}" for place, folder in enumerate(order) for used in MAY_USE[folder]
                          if not used.startswith(tuple(order[:place]))], [])

    def test_a_part_of_the_command_uses_only_those_before_it(self):
        self.assertCountEqual(PARTS, [f"user/{path.name}/" for path in ROOT.glob("user/*/") if path.is_dir()])
        self.assertEqual([f"{source}: {header}" for place, part in enumerate(PARTS) for source, header in includes(part)
                          if header.startswith(tuple(PARTS[place + 1:]))], [])

    def test_nor_does_it_declare_a_function_for_a_later_part_to_define(self):
        defined, lacking = zip(*map(symbols, PARTS))
        self.assertTrue("xp_store_open" in defined[0] and "xp_store_open" in lacking[PARTS.index("user/query/")])
        self.assertEqual([f"{part}: {name}" for place, part in enumerate(PARTS)
                          for name in lacking[place] & set().union(*defined[place + 1:])], [])

    def test_a_private_header_stays_in_its_part(self):
        self.assertEqual([f"{source}: {header}" for part in PARTS for source, header in includes(part)
                          if header.endswith("-private.h") and not header.startswith(part)], [])
