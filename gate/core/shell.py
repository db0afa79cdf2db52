"""The simple commands in a shell script, read with tree-sitter's grammar for bash. Nothing is run or expanded."""

from collections.abc import Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from gate.core.regex import regex

_BASH = Language(tree_sitter_bash.language())
_COMMANDS = {"command", "declaration_command", "unset_command", "variable_assignment", "variable_assignments"}
_REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
_WORDS = {"word", "number", "string", "raw_string", "concatenation", "command_name", "simple_expansion", "expansion"}
_WRITING = {">", ">>", ">|", "&>", "&>>"}
# What the grammar is not shown. It crashes on `{` before a high code point, and drops the dash of `python - <<END`.
_MASKED = regex(r"[^\x01-\x7f]|-(?=[ \t]+<<)")
_ESCAPE = regex(r"\\\n|\\(.)")
_ESCAPE_IN_QUOTES = regex(r'\\\n|\\([$`"\\])')


class Command:
    """Not a dataclass: the agents' tool hook runs before every command, and that import would slow it by a fifth."""

    def __init__(self, line: int) -> None:
        self.line = line
        """Where it starts, counted from 0."""
        self.words: list[str] = []
        """Without their quotes. Assignments before the program's name are words too."""
        self.input_files: list[str] = []
        self.output_files: list[str] = []
        self.document: str | None = None
        """The here-document or here-string that it reads."""


def simple_commands(script: str) -> list[Command]:
    """In the order in which they run, so a substitution comes before the command that holds it.

    Of a script that is cut short or has a syntax error, this gives what can be made out.
    """
    return _CommandCollector(script).read()


def is_understood(script: str) -> bool:
    """False for a syntax error, and for the few valid forms that the grammar lacks, such as `cat <<END; ls`."""
    return not _parse(script + "\n").has_error


def _parse(script: str) -> Node:
    """The script must end in a line break. Each character becomes one byte, so the tree's offsets fit the text."""
    return Parser(_BASH).parse(_MASKED.sub("_", script).encode()).root_node


class _CommandCollector:
    def __init__(self, script: str) -> None:
        self._script = script + "\n"
        self._commands: list[Command] = []
        self._end_of_word = 0

    def read(self) -> list[Command]:
        # A stack in place of recursion, since each `&&` makes the tree one level deeper.
        visits = [self._visit(_parse(self._script))]
        while visits:
            child = next(visits[-1], None)
            if child is None:
                visits.pop()
            else:
                visits.append(self._visit(child))
        return self._commands

    def _visit(self, node: Node) -> Iterator[Node]:
        """Records the node's own commands, and yields each child at the point where that is to be visited."""
        if node.type in _COMMANDS:
            yield from self._command(node)
        elif node.type == "redirected_statement":
            yield from self._redirected(node)
        elif node.type == "ERROR":
            yield from self._broken(node)
        else:
            yield from node.named_children

    def _command(self, node: Node) -> Iterator[Node]:
        command = Command(node.start_point.row)
        parts = [node] if node.type == "variable_assignment" else node.children
        for part in parts:
            if part.type in _REDIRECTS:
                yield from self._redirect(part, command)
            elif part.type != "subshell":
                self._add_word(part, command)
                yield from _nested_in(part)
        self._commands.append(command)
        yield from (part for part in parts if part.type == "subshell")  # As in `time (make)`.

    def _redirected(self, node: Node) -> Iterator[Node]:
        """The grammar hangs `> file` on the whole of `a && b > file`. It belongs to the last command."""
        count_before = len(self._commands)
        if body := node.child_by_field_name("body"):
            yield body
        if len(self._commands) == count_before:
            self._commands.append(Command(node.start_point.row))
        last = self._commands[-1]
        for part in node.named_children:
            if part != body:
                yield from self._redirect(part, last)

    def _redirect(self, node: Node, command: Command) -> Iterator[Node]:
        """The grammar also puts the rest of the line in this node: further words, redirects and commands."""
        operator = ""
        for part in node.children:
            if not part.is_named:
                operator = part.type
                continue
            if part.type in _REDIRECTS:
                yield from self._redirect(part, command)
                continue
            if part.type == "heredoc_body":
                command.document = self._text(part)
            elif operator == "<<<":
                command.document = self._unquoted(part)
            elif operator == "<":
                command.input_files.append(self._unquoted(part))
            elif operator in _WRITING:
                command.output_files.append(self._unquoted(part))
            elif part.type in _WORDS and not operator:
                self._add_word(part, command)
            operator = ""
            yield part

    def _broken(self, node: Node) -> Iterator[Node]:
        """Words that the grammar could not place count as a command, up to the next sign or line."""
        loose: Command | None = None
        for part in node.children:
            if part.type in _WORDS:
                if loose is None or loose.line != part.start_point.row:
                    loose = Command(part.start_point.row)
                    self._commands.append(loose)
                self._add_word(part, loose)
            elif part.type == "heredoc_body" and self._commands:
                # It is not closed, so it takes the rest of the text.
                self._commands[-1].document = self._script[part.start_byte : node.end_byte]
                return
            elif part.type in _REDIRECTS and self._commands:
                yield from self._redirect(part, self._commands[-1])
                continue
            else:
                loose = None
            yield part

    def _add_word(self, node: Node, command: Command) -> None:
        # The grammar ends a word at a line continuation, where bash goes on with it.
        is_continued = self._script[self._end_of_word : node.start_byte] == "\\\n"
        if is_continued and command.words:
            command.words[-1] += self._unquoted(node)
        else:
            command.words.append(self._unquoted(node))
        self._end_of_word = node.end_byte

    def _unquoted(self, node: Node) -> str:
        if node.type in ("concatenation", "command_name", "variable_assignment"):
            return "".join(self._unquoted(part) for part in node.children)
        text = self._text(node)
        if node.type == "raw_string":
            return text[1:-1]
        if node.type == "ansi_c_string":
            return text[2:-1]
        if node.type == "string":
            return _ESCAPE_IN_QUOTES.sub(r"\1", text[1:-1])
        if node.type == "word":
            return _ESCAPE.sub(r"\1", text)
        return text

    def _text(self, node: Node) -> str:
        return self._script[node.start_byte : node.end_byte]


def _nested_in(word: Node) -> list[Node]:
    """Where a word's substitutions are. An assignment is a word here, and must not be read again as a command."""
    if word.type == "variable_assignment":
        return word.named_children
    return [word] if word.named_child_count else []
