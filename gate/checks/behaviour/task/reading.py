"""From a task's text to the statements of its example, and what the task says that they give."""

import shlex
from dataclasses import dataclass, field
from typing import NamedTuple

from gate.checks.behaviour.task.blocks import Block, Document
from gate.checks.behaviour.task.forms import as_sentences
from gate.checks.behaviour.task.prose import Claim, Mention, read_mentions
from gate.checks.behaviour.task.quotations import is_quotation
from gate.checks.behaviour.task.sessions import Exchange, error_in, is_traceback, read_session, split_off_output
from gate.checks.behaviour.task.stances import Stance, sentences, stance_of, tells_of_failure
from gate.core.regex import regex
from gate.projects.examples import ExampleRunner, Statement

# So many sentences after some code, "it" can still mean that code.
_MOST_SENTENCES = 4
_MOST_BLOCKS = 30
_MOST_STEPS = 150
_SHELL_FENCES = ("sh", "bash", "shell", "zsh", "console", "shell-session", "cmd", "terminal")
_PLAIN_FENCES = ("", "text", "txt", "plain", "plaintext", "none", "output", "code")
_LEADS_TO_OUTPUT = regex(
    r"(?i)\b(?:outputs?|results?|gives?|says|prints?|printed|returns?|yields?|produces?|get|got|shows?|logs?|be"
    r"|expect(?:ed)?|actual(?:ly)?|instead(?: of)?|behaviou?r|error|traceback)"
    r"(?: (?:is|was|in|this|me|as|like|the|following|something|output|now|to see)){0,3}\W{0,8}$"
)
_ARROW = regex(r"(?i)(?:=>|->|→|⇒|==?>?|(?:out(?:put)?|results?(?: in)?|prints|returns|gives)\b:?)\s*")
_POINTS_AHEAD = regex(
    r"(?i)\b(?:following|below|example|like (?:this|so)|add|implement|make|expected)\b"
    r"|(?::|\b(?:be|give|return|print|get|produce|yield|output|like|instead|this|if))\W{0,4}$"
)
_POINTER = regex(r" <-{2,20} ")
_AFTER = regex(r"(?i)[#*_ ]{0,8}after(?: (?:this|the) (?:PR|change|fix|patch))?[*_:, ]{0,6}$")
_ONLY_A_NAME = regex(r"[\w.$]+\(\)")
_INTRODUCES_CODE = regex(r"(?i)\bfollowing (?:\w+ ){0,3}(?:code|lines?|snippet|script|example|calls?)\b.{0,200}:$")
_POINTS_BACK = regex(r"(?i)\W{0,4}(?:this|that|these|which|the (?:above|result|output|answer)|is|works|and)\b")
_OLD_VERSION = regex(r"(?i)\b(?:used to|previously|formerly|before the|older|earlier version|and (?:under|earlier))\b")


@dataclass
class Step:
    statement: Statement
    stance: Stance = "shown"
    """What the words around it say of what it does now."""
    is_singled_out: bool = False
    """Those words are about this step alone."""


class Said(NamedTuple):
    """A claim, with the steps that it may be about. It holds if it holds for one of them, or for all together."""

    claim: Claim
    steps: range
    is_pasted: bool = False
    """It is the output in a console's session."""
    is_inferred: bool = False
    """Its stance comes from a run, and not from the task's words."""


@dataclass
class TaskExample:
    steps: list[Step] = field(default_factory=list)
    said: list[Said] = field(default_factory=list)


def read_example(document: Document, runner: ExampleRunner) -> TaskExample:
    return _Reader(runner).read(document)


class _Reader:
    def __init__(self, runner: ExampleRunner) -> None:
        self._runner = runner
        self._example = TaskExample()
        self._latest = range(0)
        """The steps of the latest block or call, which "it" and "the output" refer to."""

    def read(self, document: Document) -> TaskExample:
        # The title is a sentence, though it has no full stop.
        self._read_prose(document.opening.replace("\n", "\n\n", _has_title(document.opening)))
        for block in document.blocks[:_MOST_BLOCKS]:
            self._read_block(block)
            self._read_prose(block.trail)
        return self._example

    # Blocks

    def _read_block(self, block: Block) -> None:
        stance, start = _stance_of_block(block), len(self._example.steps)
        is_ours = block.fence in (*self._runner.fences, *_PLAIN_FENCES, *_SHELL_FENCES)
        if session := read_session(block.text) if is_ours else []:
            for exchange in session[:_MOST_STEPS]:
                self._read_exchange(exchange, stance)
        elif self._is_output(block):
            self._say_output(block.text, stance, self._latest)
            return
        elif is_ours:
            self._read_code(block, stance)
        # What follows a block that is not run says nothing of the one before it.
        self._latest = range(start, len(self._example.steps))

    def _is_output(self, block: Block) -> bool:
        code, output = split_off_output(block.text)
        if output and not code.strip():
            return True
        statements = self._runner.statements(code)
        kinds = {statement.kind for statement in statements}
        if any(
            statement.kind == "assignment" and statement.binds and "(" in statement.code for statement in statements
        ):
            return False
        if kinds & {"import", "definition", "assertion"} or not self._latest:
            return False
        is_announced = bool(_LEADS_TO_OUTPUT.search(block.lead[-100:]))
        return is_announced or (not block.lead and kinds <= {"literal"})

    def _read_exchange(self, exchange: Exchange, stance: Stance) -> None:
        code = _POINTER.sub(f"  {self._runner.comment_mark} ", exchange.code)
        statements = self._of_command(code) if exchange.is_shell else self._runner.statements(code)
        if [statement.kind for statement in statements] == ["literal"] and not exchange.output:
            # Some authors put the prompt before the output too.
            self._say_output(exchange.code, stance, range(len(self._example.steps))[-1:])
            return
        steps = self._add(statements, stance)
        for index in steps:
            self._read_comment(self._example.steps[index].statement.comment, index)
        if steps:
            mark = f" {self._runner.comment_mark} "
            shown = [line for line in exchange.output.split("\n") if not f" {line}".startswith(mark)]
            if len(shown) == 1 and stance_of(shown[0].partition(mark)[2]) != "shown":
                shown[0], _, remark = shown[0].partition(mark)
                self._read_comment(remark, steps[-1])
            about = steps if exchange.is_shell else steps[-1:]
            self._say_output("\n".join(shown), self._example.steps[steps[-1]].stance, about, is_pasted=True)

    def _read_code(self, block: Block, stance: Stance) -> None:
        code, output = split_off_output(block.text)
        commands = [found for line in code.split("\n")[:20] for found in self._of_command(line)]
        statements = commands or self._runner.statements(code)
        if not commands and is_quotation(block, statements, self._runner):
            return
        start, lines = len(self._example.steps), code.split("\n")
        for statement in statements:
            if statement.kind == "literal" and len(self._example.steps) > start:
                self._say_output(statement.code, stance, range(start, len(self._example.steps))[-1:])
                continue
            for index in self._add([statement], stance):
                self._read_comment(statement.comment, index)
                self._read_comments_below(lines[statement.lines.stop :], index)
        self._say_output(output, stance, range(start, len(self._example.steps)))

    def _of_command(self, line: str) -> list[Statement]:
        try:
            words = shlex.split(line.replace("\\\n", " "), comments=True)
        except ValueError:
            return []
        needs_shell = any(word in ("|", "<", ">", "&&", ";") for word in words)
        return [] if needs_shell else self._runner.of_command(words)

    # Comments

    def _read_comments_below(self, lines: list[str], index: int) -> None:
        """Those right below a statement are its output, unless they introduce the next one."""
        mark, comments = self._runner.comment_mark, []
        if all(line.strip().startswith(mark) or not line.strip() for line in lines[:40]):
            lines = [line for line in lines[:40] if line.strip()]
        for line in lines[:40]:
            if not line.strip().startswith(mark):
                break
            comments.append(line.strip().removeprefix(mark).strip())
        if self._example.steps[index].statement.kind != "expression" or not comments:
            return
        is_followed_by_code = any(line.strip() for line in lines[len(comments) : len(comments) + 1])
        if len(comments) > 1 and not any(read_mentions(comment)[0].claims for comment in comments[1:]):
            comments = ["\n".join(comments)]
        for comment in comments:
            self._read_comment(comment, index, is_own=not is_followed_by_code)

    def _read_comment(self, comment: str, index: int, is_own: bool = True) -> None:
        if not comment:
            return
        step, about = self._example.steps[index], range(index, index + 1)
        own_stance = stance_of(comment) if is_own else "shown"
        if own_stance in ("wrong", "fine"):
            step.stance, step.is_singled_out = own_stance, True
        arrow = _ARROW.match(comment)
        # A comment has no verb before its first value: "# 3, should be 4".
        claims = read_mentions(comment if arrow else f"gives {comment}")[0].claims
        if not claims and not arrow and own_stance != "shown" and comment[0].isalpha():
            return  # It is only a remark.
        if not claims or "\n" in comment or error_in(comment):
            output = comment[arrow.end() if arrow else 0 :].partition(f" {self._runner.comment_mark}")[0]
            self._say_output(output, step.stance, about, is_firm=bool(arrow))
            return
        for claim in claims:
            is_alone = claim.stance == "shown" and len(claims) == 1
            self._example.said.append(Said(claim._replace(stance=step.stance) if is_alone else claim, about))

    # Prose

    def _read_prose(self, prose: str) -> None:
        distance = 0
        for sentence in sentences(as_sentences(prose)):
            distance += 1
            about_latest, *mentions = read_mentions(sentence)
            if self._latest and distance <= _MOST_SENTENCES and not _INTRODUCES_CODE.search(sentence):
                self._example.said += [Said(claim, self._latest) for claim in about_latest.claims]
            setup: list[Statement] = []
            for mention in mentions:
                statements = self._of_command(mention.code) or self._runner.statements(mention.code)
                if _is_told_of(mention, statements, sentence):
                    self._add(setup, "shown")
                    self._add_mentioned(statements, mention.claims, sentence)
                    setup, distance = [], 0
                else:
                    # As in "With `cart = Cart()`, `cart.total()` fails."
                    setup += [each for each in statements if each.kind in ("import", "assignment")]

    def _add_mentioned(self, statements: list[Statement], claims: list[Claim], sentence: str) -> None:
        self._latest = self._add(statements, claims[0].stance if claims else stance_of(sentence))
        for index in self._latest[-1:]:
            self._example.steps[index].is_singled_out = True
            self._example.said += [Said(claim, self._latest[-1:]) for claim in claims]

    # The example so far

    def _add(self, statements: list[Statement], stance: Stance) -> range:
        steps = self._example.steps
        start = len(steps)
        steps += [Step(statement, stance) for statement in statements[: _MOST_STEPS - start]]
        return range(start, len(steps))

    def _say_output(
        self, output: str, stance: Stance, steps: range, is_firm: bool = True, is_pasted: bool = False
    ) -> None:
        if not steps or not output.strip():
            return
        if error := error_in(output):
            # A traceback was pasted from a run. "This should work:" stands above one more often than a wish for it.
            is_doubtful = stance == "wanted" and is_traceback(output)
            claim = Claim(stance, error[1], error[0], is_firm and not is_doubtful)
        else:
            claim = Claim(stance, output.strip("\n").rstrip(), is_firm=is_firm)
        self._example.said.append(Said(claim, steps, is_pasted))


def _is_told_of(mention: Mention, statements: list[Statement], sentence: str) -> bool:
    """Whether the sentence says what this code does, and does not merely name it."""
    code, kinds = mention.code, {statement.kind for statement in statements}
    if "..." in code or (code.isidentifier() and "command" not in kinds):
        return False
    if not kinds & {"expression", "command"}:
        return "assertion" in kinds
    if _ONLY_A_NAME.fullmatch(code):  # "`total()` fails" does not say with which arguments.
        return any(claim.stance == "wanted" for claim in mention.claims)
    if any(claim.text == code for claim in mention.claims):
        return False  # "`x(1)` yields `x(1)`" tells what some other function makes of that value.
    return bool(mention.claims) or (("(" in code or "command" in kinds) and tells_of_failure(sentence))


def _has_title(prose: str) -> bool:
    """Or else its first line is only wrapped."""
    return not prose.partition("\n")[2][:1].islower() and not prose.startswith("|")


def _stance_of_block(block: Block) -> Stance:
    last_line = block.lead.rpartition("\n")[2]
    if _AFTER.match(last_line):
        return "wanted"
    lead = "".join(sentences(last_line if last_line[:1].isupper() else block.lead)[-1:])
    if _OLD_VERSION.search(lead):
        return "shown"
    stance = stance_of(lead)
    # "It should be easy to fix." does not say that what follows is wanted.
    if stance == "wanted" and not _POINTS_AHEAD.search(lead):
        stance = "shown"
    headings = [line for line in block.lead.split("\n") if line.startswith(("#", "**"))]
    if stance == "shown" and headings:
        stance = stance_of(headings[-1])
    trail = "".join(sentences(block.trail)[:1])
    # A sentence that ends in a colon is about the next block.
    if stance == "shown" and _POINTS_BACK.match(trail) and not trail.endswith(":"):
        after = stance_of(trail)
        return "shown" if after == "wanted" else after
    return stance
