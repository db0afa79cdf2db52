"""From LCOV and Cobertura to the right file, and the right line of it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.checks.coverage.report_paths import paths_in
from gate.checks.coverage.reports import Report, read_report
from gate.checks.coverage.statements import listed_lines_for
from gate.core.errors import CannotVerify

TREE = ["src/index.js", "a/src/index.js", "a/src/only.js", "b/src/index.js", "b/main/com/Cart.java"]


@pytest.mark.parametrize(
    ("report", "sources", "expected"),
    [
        ("a/coverage/lcov", [], {"src/index.js": "a/src/index.js"}),
        ("coverage/lcov", [], {"./src/index.js": "src/index.js", "b\\src\\index.js": "b/src/index.js"}),
        ("a/lcov", [], {"../b/src/index.js": "b/src/index.js", "TOP/src/index.js": "src/index.js"}),
        ("coverage/a/lcov", [], {"src/index.js": None, "src/only.js": "a/src/only.js"}),
        ("b/lcov", [], {"main/com/Cart.java": "b/main/com/Cart.java", "src/only.js": None}),
        ("lcov", [], {"index.js": None, "com/Cart.java": "b/main/com/Cart.java"}),
        ("lcov", [], {"node_modules/x/src/index.js": None}),
        ("lcov", [], {"other/src/index.js": None}),
        ("lcov", [], {"TOP/gone/src/index.js": None}),
        ("lcov", [], {"/no/node_modules/x/src/index.js": None}),
        ("lcov", [], {"/no/app/a/src/index.js": "a/src/index.js", "/no/app/src/index.js": "src/index.js"}),
        ("b/lcov", [], {"example.test/b/src/index.js": "b/src/index.js"}),
        ("xml", ["TOP/b"], {"src/index.js": "b/src/index.js", "src/only.js": None}),
        ("xml", ["TOP/a", "TOP/b"], {"src/index.js": None, "src/only.js": "a/src/only.js"}),
        ("a/xml", ["src"], {"index.js": "a/src/index.js"}),
        ("xml", ["/no/app/b"], {"src/index.js": "b/src/index.js"}),
        ("xml", ["--source"], {"com/Cart.java": "b/main/com/Cart.java"}),
    ],
)
def test_a_name_stands_for_one_file_or_for_none(tmp_path, report, sources, expected):
    for path in TREE:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    expected = {name.replace("TOP", str(tmp_path)): path for name, path in expected.items()}
    sources = [source.replace("TOP", str(tmp_path)) for source in sources]

    paths = paths_in(Report({name: {} for name in expected}, sources), tmp_path / report, tmp_path, TREE)

    assert {name: paths.get(name) for name in expected} == expected


# A row starts with * if the report lists it, and else with the number of the line that stands for it, or with -.
SOURCES = """\
*  exports.fee = function fee(n) {
*    const most = Math.max(
2      n * 2, // (
-      // A comment.
2      { limit:
2        10 },
-    );
-    let unset;
*    const text = `a
9  b )
9  `;
*    return items
12     .map((item) => {
*        use(item);
12     }, other)
12     .length +
12     1;
-  };
*  class Fees {
-    @Override
-    static int fee(int n) {
23     int sum =
*        one(n)
23       + 2;
-    }
-  }
"""


def test_a_line_that_is_not_listed_counts_with_its_statement():
    rows = dict(enumerate((row.split(" ", 1) for row in SOURCES.splitlines()), 1))
    listed = {number for number, (mark, _) in rows.items() if mark == "*"}
    text = "\n".join(code for _, code in rows.values())

    found = {number: listed_lines_for([number], listed, text) for number in rows}

    marks = {number: mark.replace("*", str(number)) for number, (mark, _) in rows.items()}
    assert found == {number: set() if mark == "-" else {int(mark)} for number, mark in marks.items()}


@given(st.text("ab(){}[]\"'`/*#\\,=. \n"), st.sets(st.integers(1, 9)), st.sets(st.integers(1, 9)))
def test_any_text_gives_listed_lines_and_loses_none(text, changed, listed):
    assert changed & listed <= listed_lines_for(changed, listed, text) <= listed


@pytest.mark.parametrize("text", ["SF:a\nDA:1,1\n", "SF:a\nDA:1,1\nDA:2\nend_of_record", "SF:a\nDA:1,1\nSF:b\n", "<a>"])
def test_a_damaged_report_is_refused(tmp_path, text):
    (tmp_path / "report").write_text(text)

    with pytest.raises(CannotVerify, match="cannot be read"):
        read_report(tmp_path / "report")


@pytest.fixture
def packages(repo):
    """Two packages with a file of the same name. The suite runs the statement in `a`, and not that in `b`."""
    write = 'printf "SF:fee.js\\nDA:1,%s\\nend_of_record\\n"'
    repo.write({".gitignore": "*.info\n", "a/fee.js": "fee(\n  1,\n);\n", "b/fee.js": "fee(\n  1,\n);\n"})
    command = f"{write} 1 >a/lcov.info; {write} 0 >b/lcov.info"
    repo.set_policy(f"[tests]\ncommand = '{command}'\n[coverage]\nminimum = 100\nreport = '*/lcov.info'")
    return repo


def test_a_later_line_of_python_counts_with_its_statement_in_cobertura(repo):
    report = "<coverage><class filename='a.py'><line number='1' hits='0'/></class></coverage>"
    repo.write({".gitignore": "out\n", "report.txt": report, "a.py": "max(\n    4 // 2, 1)\n"})
    repo.set_policy("[tests]\ncommand = 'cp report.txt out'\n[coverage]\nminimum = 100\nreport = 'out'")
    repo.write({"a.py": "max(\n    6 // 2, 1)\n"})

    assert repo.run("--only", "coverage").rules == ["coverage-low"]


@pytest.mark.parametrize(
    ("files", "rules"),
    [
        ({"b/fee.js": "fee(\n  2,\n);\n"}, ["coverage-low"]),
        ({"a/fee.js": "fee(\n  2,\n);\n", "NOTES": "a", "a.md": "a", "a.webp": b"\0", "Dockerfile.dev": "a"}, []),
        ({"a/fee.zig": "pub fn fee() void {}\n"}, ["not-verified"]),
        ({"bin/fee": "#!/bin/sh\n"}, ["not-verified"]),
    ],
)
def test_the_minimum_holds_for_the_right_package_a_later_line_and_any_language(packages, files, rules):
    packages.write(files)

    assert packages.run("--only", "coverage").rules == rules
