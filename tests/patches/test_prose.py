"""What the digest takes for prose in a plain file."""

import pytest

from rngcert.patches.prose import code_of

CPP = """\
// A heading.
#include <a//b.h>
#define TWICE(x) \\
  (2 * (x))  /* It's cheap. */

int big = 1'000;  // Don't "fret".
auto url = "http://x  \\" /* y */", raw = R"z(" // )" )z";
/* Two
   lines. */ char quote = '"';
"""
PYTHON = '''\
#!/usr/bin/env python
"""A heading."""

# It's a comment.
def f(x: dict,  # Why.
      y="# not one"):
  r"""Says # what.

  At length."""
  return f"{x['a']:>{y}} {{", \\
      """data"""

class C:
  'Nothing else.'
'''


def test_the_code_of_a_cpp_file():
    assert code_of("a.h", CPP).splitlines() == [
        "#include <a//b.h>",
        "#define TWICE(x) (2 * (x))",
        "int big = 1'000;",
        'auto url = "http://x  \\" /* y */", raw = R"z(" // )" )z";',
        "char quote = '\"';",
    ]


def test_the_code_of_a_python_file():
    assert code_of("a.py", PYTHON).splitlines() == [
        "#!/usr/bin/env python",
        'def f(x: dict, y="# not one"):',
        '  return f"{x[\'a\']:>{y}} {{", """data"""',
        "class C:",
        "  ''",
    ]


@pytest.mark.parametrize(
    ("path", "one", "other"),
    [
        ("a.cpp", "a/**/b", "ab"),
        ("a.cpp", "// x \\\nf();\n", "// x\nf();\n"),
        ("a.cpp", "// x \\ \nf();\n", "// x\nf();\n"),
        ("a.cpp", "// x ??/\nf();\n", "// x\nf();\n"),
        ("a.cpp", "// x\rf();\n", "// x\rg();\n"),
        ("a.cpp", "a\\\nb", "a b"),
        ("a.cpp", "#define A \\\n\nb\n", "#define A \\\nb\n"),
        ("a.cpp", "#define A /*\n*/ b\n", "#define A\nb\n"),
        ("a.cpp", "#error don't // a\n", "#error don't // b\n"),
        ("a.cpp", 'R"(\n\n)"', 'R"(\n)"'),
        ("a.py", "if a:\n  b\n  c\n", "if a:\n  b\nc\n"),
        ("a.py", 'x = (\n"a"\n)\n', 'x = (\n"b"\n)\n'),
        ("a.py", 'x = \\\n"a"\n', 'x = \\\n"b"\n'),
        ("a.py", '"a".f()\nx\n', '"b".f()\nx\n'),
        ("a.py", 'f"{a()}"\nx\n', 'f"{b()}"\nx\n'),
        ("a.py", 'f"{x["#"] + 1}"\n', 'f"{x["#"] + 2}"\n'),
        ("a.py", 'f"{"}" + "#"}{1}"\n', 'f"{"}" + "#"}{2}"\n'),
        ("a.py", '"a"\nprint(__doc__)\n', '"b"\nprint(__doc__)\n'),
        ("a.py", 'def f():\n  "a"\nx\n', "def f():\nx\n"),
        ("a.py", "# coding: latin-1\nx\n", "# coding: utf-8\nx\n"),
        ("a.py", "# a\rx = 1\n", "# a\rx = 2\n"),
        ("a.py", "# a \\\nx = 1\n", "# a \\\nx = 2\n"),
        ("run.sh", "echo a#b\n", "echo a#c\n"),
    ],
)
def test_code_that_looks_like_prose_counts(path, one, other):
    assert code_of(path, one) != code_of(path, other)


def test_a_docstring_can_come_and_go():
    bare = "import a\nasync def f():\n  return 1\n"
    told = '"""Top."""\nimport a\n\n\nasync def f():  # Why.\n  """One."""\n  return 1\n'
    assert code_of("a.py", told) == code_of("a.py", bare)
