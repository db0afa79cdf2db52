"""Starts Maven or Gradle, offline unless the policy allows downloads, and reads why a build stopped."""

import posixpath
import re
import shlex
import shutil
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.core.policy import POLICY_FILE
from gate.core.regex import regex
from gate.core.text import decode, strip_ansi
from gate.projects.invocation import Invocation, Launch
from gate.projects.java.reports import ReportObserver
from gate.projects.manifests import read_manifest
from gate.projects.project import Project
from gate.projects.protocol import Runner, Suite
from gate.projects.results import SuiteResult, SuiteRun, TestResult, file_of

# For each tool: its wrapper, the wrapper's settings, and the variable and folder under which it keeps downloads.
_WRAPPERS = {
    "mvn": ("mvnw", ".mvn/wrapper/maven-wrapper.properties", "MAVEN_USER_HOME", ".m2"),
    "gradle": ("gradlew", "gradle/wrapper/gradle-wrapper.properties", "GRADLE_USER_HOME", ".gradle"),
}
# Gradle would otherwise skip tests that it has run before, and write no report.
_ALWAYS_RUN = """\
allprojects {
    tasks.withType(Test) {
        outputs.upToDateWhen { false }
    }
}
"""
_COMPILER_ERROR = regex(r"(?:\[ERROR\] |e: (?:file://)?)?(/.+?\.(?:java|kt|groovy|scala)):(?:\[| \()?(\d{1,9})(.*)")
_MISSING_ARTIFACT = regex(
    r"in offline mode|for offline mode|Could not (?:resolve|find artifact|transfer artifact)|could not be resolved"
    r"|Non-resolvable|Unresolveable|Plugin \[id: .* was not found|Unable to (?:generate classpath|resolve)"
)
_WRONG_JAVA = regex(
    r"release version \d+ not supported|invalid (?:target|source) release|Unsupported class file major version"
    r"|UnsupportedClassVersionError|No matching toolchains|Cannot find a Java installation|JAVA_HOME|No compiler is"
    r"|(?:Source|Target) option \S+ is no longer supported|Detected JDK|requires JVM|SDK location not found"
)
_LINE_LENGTH = 400
_ENDED_EARLY = regex(r"forked VM terminated|finished with non-zero exit value|Test process encountered an unexp")


def choose(project: Project, suite: Suite, tree: str) -> Runner:
    read_manifest(project.repo, tree, suite)
    tool = "mvn" if suite.manifest.endswith(".xml") else "gradle"
    offline = () if project.machine.policy.allow_downloads else ("--offline",)
    command = (_program(project, suite, tree, tool), *offline, "test", *suite.settings.args)
    return Runner(shlex.join(command), command)


def require(invocation: Invocation) -> None:
    if not invocation.env.get("JAVA_HOME"):
        invocation.need("java")
    if not invocation.runner.command[0].startswith("./"):
        invocation.need(invocation.runner.command[0])


def prepare(invocation: Invocation) -> Launch:
    ReportObserver(invocation).variables()
    command = list(invocation.runner.command)
    if command[0].startswith("./") and invocation.files[invocation.suite.prefix + command[0][2:]].mode != "100755":
        command.insert(0, "sh")  # A wrapper that was committed on Windows is not executable.

    if not invocation.suite.manifest.endswith(".xml"):
        script = invocation.report.with_suffix(".gradle")
        script.write_text(_ALWAYS_RUN)
        options = ["--continue", "--no-daemon", "--no-build-cache", "--console=plain", "--init-script", str(script)]
        return Launch(invocation.recorded([*command, *options]))

    command += ["--batch-mode", "--fail-at-end", "-Dstyle.color=never"]
    if invocation.selection is None:
        return Launch(invocation.recorded(command))
    # A comparison needs the modules after a failing one too. Maven then exits with 0, so the status is put back.
    shell, option, script_text = invocation.recorded([*command, "-Dmaven.test.failure.ignore", *_only(invocation)])
    has_failures = f"grep -Eq 'Tests run:.*(Failures|Errors): [1-9]' {shlex.quote(str(invocation.report))}"
    return Launch([shell, option, f"({script_text}) && ! {has_failures}"])


def read(invocation: Invocation) -> SuiteResult:
    suite = ReportObserver(invocation).results() or SuiteResult()
    lines = list(invocation.lines())
    _add_compiler_errors(invocation, lines, suite)
    if suite.collection_errors or _has_succeeded(invocation):
        suite.started = suite.finished = True
    elif not suite.with_outcome("failed"):
        suite.started = suite.finished = False  # The build stopped before the tests of at least one module.
    if any(map(_ENDED_EARLY.search, lines)):
        suite.started, suite.finished = True, False
    return suite


def explain_no_start(run: SuiteRun) -> Finding | None:
    lines = [
        line for line in strip_ansi(run.recent_output).splitlines() if not line.startswith(("[WARNING]", "[INFO]"))
    ]
    for index, line in enumerate(lines):
        said = "\n".join(each[:_LINE_LENGTH] for each in lines[index : index + 3])
        if _MISSING_ARTIFACT.search(line):
            remedy = "Check the network, and the names and versions in the build file."
            if "--offline" in run.runner.command:
                remedy = _remedy(run.suite, run.runner.command[0])
            return Finding.of(
                "wrong-dependencies", f"The build needs a file that is not on this machine.\n{said}", remedy
            )
        if _WRONG_JAVA.search(line):
            remedy = "Install the JDK that the build asks for, and point JAVA_HOME at it."
            return Finding.of("no-runner", f"This machine's Java does not suit the build.\n{said}", remedy)
    return None


def _program(project: Project, suite: Suite, tree: str, tool: str) -> str:
    """The project's wrapper, unless it would have to download the tool and may not."""
    wrapper, settings, variable, home = _WRAPPERS[tool]
    if suite.prefix + wrapper not in project.repo.entries(tree):
        return tool
    text = decode(project.repo.read_file(tree, suite.prefix + settings) or b"")
    address = re.search(r"(?m)^\s*distributionUrl\s*=\s*https?\\?://\S*/([^/\s]+?)(?:-bin|-all)?\.zip", text)
    if address is None or project.machine.policy.allow_downloads:
        return f"./{wrapper}"

    variables = project.variables
    downloads = Path(variables.get(variable) or Path(variables.get("HOME", ""), home), "wrapper/dists")
    unpacked = (f"{address[1]}{ending}/*/{inner}bin" for ending in ("", "-bin", "-all") for inner in ("", "*/"))
    if any(any(downloads.glob(glob)) for glob in unpacked):
        return f"./{wrapper}"
    # Maven's versions read the same builds. Gradle's often do not.
    if tool == "mvn" and shutil.which(tool, path=variables["PATH"]):
        return tool
    raise CannotVerify(f"./{wrapper} has not yet downloaded {address[1]}.", _remedy(suite, f"./{wrapper}"), "no-runner")


def _only(invocation: Invocation) -> list[str]:
    """Naming a class overrides the pom's exclusions, so this is only for tests that have just run."""
    if invocation.selection is None or not invocation.selection.only:
        return []
    files = set(map(file_of, invocation.selection.only))
    if not all("/" in file for file in files):
        return []
    classes = sorted(posixpath.splitext(posixpath.basename(file))[0] + "*" for file in files)
    return [f"-Dtest={','.join(classes)}", "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"]


def _has_succeeded(invocation: Invocation) -> bool:
    """By the status that `Invocation.recorded` keeps. A quiet build prints no closing line."""
    return list(invocation.lines(invocation.report.with_suffix(".status"))) == ["0"]


def _add_compiler_errors(invocation: Invocation, lines: list[str], suite: SuiteResult) -> None:
    for index, line in enumerate(lines):
        error = _COMPILER_ERROR.fullmatch(line)
        is_error = line.startswith(("[ERROR]", "e: ")) or ": error: " in line
        if error and is_error and (path := invocation.path(error[1])):
            # The lines after it name the symbol that is missing.
            details = [each for each in lines[index + 1 : index + 5] if re.search(r"\b(?:symbol|location): ", each)]
            message = invocation.message("\n".join([error[3].lstrip("0123456789,]:) "), *details]), path, int(error[2]))
            suite.collection_errors.setdefault(path, TestResult(path, "failed", path, int(error[2]), message))


def _remedy(suite: Suite, program: str) -> str:
    where = f" in {suite.folder}" if suite.prefix else ""
    return f"Run `{program} test`{where} once. Or set `allow_downloads = true` under [tests] in {POLICY_FILE}."
