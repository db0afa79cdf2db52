"""A repository's guidelines for a bot: AGENTS.md and skills. They come from the base, so a change cannot set them."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gate.core.change import SYMLINK
from gate.core.text import decode, decode_saved
from gate.system.git import Repository

# The first of a name wins.
SKILL_FOLDERS = (".agents/skills/", ".openhands/skills/", ".openhands/microagents/")
MAX_GUIDELINE = 40_000
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.S | re.M)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    triggers: tuple[str, ...]
    text: str
    path: str = "built in"
    invalid_line: int | None = None
    """Where its front matter is not YAML, so that its fields were guessed."""


@dataclass(frozen=True)
class Guidelines:
    text: str
    sources: tuple[str, ...]
    notices: tuple[str, ...]


def parse_skill(content: bytes, path: str) -> Skill:
    """Raises ValueError, with the reason."""
    import yaml

    text, fields, invalid_line = _text_of(content), {}, None
    if found := _FRONT_MATTER.match(text):
        try:
            loaded = yaml.load(found[1], yaml.BaseLoader)  # Every value stays text, and no tag runs.
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            invalid_line = text.count("\n", 0, found.start(1)) + 1 + (mark.line if mark else 0)
            loaded = _plain_fields(found[1])
        if loaded and not isinstance(loaded, dict):
            raise ValueError("its front matter is not a list of `key: value` lines")
        fields = {str(key).strip().lower(): value for key, value in (loaded or {}).items()}
        text = text[found.end() :]
    elif text.lstrip().startswith("---"):
        raise ValueError("its front matter has no closing `---`")
    folder, file = posixpath.split(path)
    name = fields.get("name") or (posixpath.basename(folder) if file.lower() == "skill.md" else file[:-3])
    triggers = fields.get("triggers") or []
    triggers = triggers.split(",") if isinstance(triggers, str) else triggers
    description = fields.get("description") or ""
    if not isinstance(triggers, list) or not all(isinstance(each, str) for each in (name, description, *triggers)):
        raise ValueError("`name` and `description` must be text, and `triggers` a list of words")
    words = tuple(trigger.strip().lower() for trigger in triggers if trigger.strip())
    return Skill(name.strip().lower(), description.strip(), words, text.strip(), path, invalid_line)


def _text_of(content: bytes) -> str:
    return decode_saved(content, "replace").replace("\r\n", "\n").replace("\r", "\n")


def load_guidelines(
    repo: Repository, base: str | None, built_in: Skill, changed: Iterable[str], shared: Sequence[Skill] = ()
) -> Guidelines:
    """The built-in skill or its replacement, the other skills for it, and each AGENTS.md above a changed file.

    `shared` are skills from outside the repository, which the repository's own override.
    """
    notices: list[str] = []
    own = read_skills(repo, base, notices) if base else []
    by_name: dict[str, Skill] = {}
    for skill in (*own, *shared, built_in):
        by_name.setdefault(skill.name, skill)
    main = by_name.pop(built_in.name)
    wanted = {trigger.lstrip("/") for trigger in built_in.triggers}
    # A skill with no triggers is always in force.
    others = [s for s in by_name.values() if not s.triggers or wanted & {word.lstrip("/") for word in s.triggers}]
    parts = [(skill.path, skill.text) for skill in (main, *others)]
    if base:
        folders = {"", *(path[: slash.end()] for path in changed for slash in re.finditer("/", path))}
        for path in repo.entries(base):
            if path.lower().endswith("agents.md") and path[: -len("agents.md")] in folders:
                parts.append((path, _text_of(_read(repo, base, path)).strip()))
    for path, text in parts:
        if len(text) > MAX_GUIDELINE:
            notices.append(f"Only the first {MAX_GUIDELINE:,} characters of {path} were used.")
    sections = [f"# Guidelines ({path})\n\n{text[:MAX_GUIDELINE]}" for path, text in parts]
    return Guidelines("\n\n".join(sections), tuple(path for path, _ in parts), tuple(notices))


def read_skills(
    repo: Repository, commit: str, notices: list[str], folders: Sequence[str] = SKILL_FOLDERS
) -> list[Skill]:
    """`FOLDER/NAME.md` and `FOLDER/NAME/SKILL.md`. A skill that cannot be read adds a notice."""
    skills = []
    for folder in folders:
        shape = re.compile(rf"{re.escape(folder)}(?:[^/]+/skill|(?!readme\.)[^/]+)\.md", re.I)
        for path in filter(shape.fullmatch, repo.entries(commit)):
            try:
                skill = parse_skill(_read(repo, commit, path), path)
            except ValueError as error:
                notices.append(f"The skill {path} was left out: {error}.")
                continue
            if skill.invalid_line:
                place = f"Line {skill.invalid_line} of {path}"
                notices.append(f"{place} is not YAML, so its fields were guessed. Quote the value, and use no tabs.")
            skills.append(skill)
    return skills


def _read(repo: Repository, commit: str, path: str) -> bytes:
    """AGENTS.md is often a link to another agent's file. One link is followed, inside the tree."""
    content = repo.read_file(commit, path) or b""
    if repo.entries(commit)[path].mode != SYMLINK:
        return content
    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), decode(content)))
    return (target in repo.entries(commit) and repo.read_file(commit, target)) or b""


def _plain_fields(front_matter: str) -> dict[str, object]:
    """As people type it: a colon in a description, or a tab before a dash, is not YAML."""
    fields: dict[str, object] = {}
    for key, value, items in re.findall(r"^(\w+):(.*)((?:\n[ \t]*-.*)*)", front_matter, re.M):
        listed = [item.strip(" \t\"'") for item in re.findall(r"-(.*)", items)]
        fields[key] = listed or re.sub(r"[\"'\[\]]", "", value).strip()
    return fields
