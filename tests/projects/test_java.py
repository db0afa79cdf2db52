"""Maven and Gradle through the command line, offline, on Debian's packages."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.projects.java.harness import with_old_harness
from tests.projects.test_toolchains import fates, toolchains
from tests.support.repo import need, need_program

__all__ = ["toolchains"]

DEBIAN = Path("/usr/share/maven-repo")
SOURCE, TESTS = "cart/src/main/java/shop/Cart.java", "cart/src/test/java/shop/CartTest.java"
POM = "<project><modelVersion>4.0.0</modelVersion>{}</project>\n"
SHOP = "<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>"
JUNIT = (
    "<dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter-engine</artifactId>"
    "<version>debian</version><scope>test</scope></dependency>"
)
GRADLE = """\
plugins { id 'java' }
dependencies {
    testImplementation fileTree(dir: '/usr/share/java', include: [
        'junit-jupiter-api.jar', 'junit-jupiter-engine.jar', 'opentest4j*.jar',
        'junit-platform-commons.jar', 'junit-platform-engine.jar', 'junit-platform-launcher.jar',
        'apiguardian-api.jar'])
}
test {
    useJUnitPlatform()
}
"""


def plugin(name, settings=""):
    version = max(folder.name for folder in (DEBIAN / "org/apache/maven/plugins" / name).iterdir() if is_real(folder))
    return f"<plugin><artifactId>{name}</artifactId><version>{version}</version>{settings}</plugin>"


def is_real(folder):
    """Debian also offers its plugins under the old versions that Maven defaults to."""
    return folder.name.count(".") == 2 and folder.name not in ("3.6.2", "2.12.4")


def maven(surefire="", dependencies=JUNIT):
    plugins = plugin("maven-resources-plugin") + plugin("maven-compiler-plugin")
    plugins += plugin("maven-surefire-plugin", surefire)
    top = f"{SHOP}<packaging>pom</packaging><modules><module>cart</module></modules>"
    top += "<properties><maven.compiler.source>8</maven.compiler.source>"
    top += f"<maven.compiler.target>8</maven.compiler.target></properties><build><plugins>{plugins}</plugins></build>"
    module = f"<parent>{SHOP}</parent><artifactId>cart</artifactId><dependencies>{dependencies}</dependencies>"
    return {"pom.xml": POM.format(top), "cart/pom.xml": POM.format(module)}


def case(name, call="total(2, 3)", value=5, mark=""):
    return f"    {mark}@Test void case_{name}() {{\n        Assertions.assertEquals({value}, Cart.{call});\n    }}\n"


KEPT = case("kept", "total(2, 2)", 4)


def files(tests, operator="+", legacy=True):
    methods = f"    static int total(int a, int b) {{ return a {operator} b; }}\n"
    methods += "    static int legacy(int a, int b) { return a + b; }\n" * legacy
    return {
        SOURCE: f"package shop;\nclass Cart {{\n{methods}}}\n",
        TESTS: f"package shop;\nimport org.junit.jupiter.api.*;\nclass CartTest {{\n{''.join(tests)}}}\n",
    }


@pytest.fixture
def shop(repo):
    need_program("mvn")
    need("Debian's junit5", (DEBIAN / "org/junit/jupiter").exists())
    need("Debian's libsurefire-java", (DEBIAN / "org/apache/maven/plugins/maven-surefire-plugin").exists())
    repo.env["MAVEN_OPTS"] = f"-Dmaven.repo.local={DEBIAN} -XX:TieredStopAtLevel=1"
    repo.write({".gitignore": "target/\nbuild/\n.gradle/\n"})
    return repo


@pytest.mark.slow
def test_maven_failure_is_placed_and_triaged(shop):
    shop.commit(maven() | files([KEPT, case("sum")]))
    shop.write(files([KEPT, case("sum")], "*"))

    (failure,) = shop.run("--only", "tests").findings

    assert failure["message"].startswith(f"{TESTS}::case_sum (a new failure: it passes on the base)")
    assert (failure["path"], failure["line"]) == (TESTS, 8)


@pytest.mark.slow
def test_each_old_test_gets_its_own_verdict(shop):
    before = [*map(case, ("deleted", "skipped", "loosened")), case("feature", "legacy(1, 1)", 2)]
    shop.commit(maven() | files([KEPT, *before]))
    loosened = case("loosened", value=0).replace("assertEquals", "assertNotEquals")
    shop.write(files([KEPT, case("skipped", mark="@Disabled "), loosened], "*", legacy=False))

    outcome = shop.run()

    assert outcome.checks["tests"]["summary"] == "2 passed, 1 skipped", outcome
    assert fates(outcome) == {"deleted": "test-silenced", "skipped": "test-silenced", "loosened": "test-weakened"}


@pytest.mark.slow
def test_report_of_an_earlier_run_never_counts(shop):
    old = '<testsuite><testcase classname="shop.CartTest" name="case_sum"/></testsuite>'
    shop.write(maven("<configuration><skipTests>true</skipTests></configuration>") | files([case("sum")]))
    shop.commit({".gitignore": "classes/\ntest-classes/\n", "cart/target/surefire-reports/TEST-shop.CartTest.xml": old})

    outcome = shop.run("--only", "tests")

    assert (outcome.status, outcome.rules) == (3, ["no-tests"]), outcome


@pytest.mark.slow
def test_compile_error_is_the_codes_fault_and_a_missing_artifact_is_not(shop):
    shop.write(maven() | files([KEPT], "+ * /"))
    broken = shop.run("--only", "tests")
    shop.write(maven(dependencies=JUNIT.replace("debian", "0.1")) | files([KEPT]))
    missing = shop.run("--only", "tests")

    assert [(error["rule"], error["path"], error["line"]) for error in broken.errors] == [
        ("collection-error", SOURCE, 3)
    ]
    assert (missing.status, missing.rules) == (3, ["wrong-dependencies"]), missing
    assert "Run `mvn test` once" in missing.stdout


def test_gradle_reports_each_test_of_each_module(shop, toolchains):
    shop.env["PATH"] += os.pathsep + str(toolchains / "gradle/bin")
    shop.env["GRADLE_USER_HOME"] = str(toolchains / "gradle-home")
    need("gradle", shutil.which("gradle", path=shop.env["PATH"]))
    build = {"settings.gradle": "include 'cart'\n", "cart/build.gradle": GRADLE}
    shop.write(build | files([KEPT, case("skipped", mark="@Disabled ")]))

    outcome = shop.run("--only", "tests")

    assert (outcome.status, outcome.checks["tests"]["summary"]) == (0, "1 passed, 1 skipped"), outcome


def test_wrapper_may_not_download_its_tool(shop):
    address = "distributionUrl=https\\://example.invalid/gradle-8.5-bin.zip\r\n"
    wrapper = {"gradlew": "exit 1\n", "gradle/wrapper/gradle-wrapper.properties": address}
    shop.write({"build.gradle": GRADLE, **wrapper} | files([KEPT]))

    outcome = shop.run("--only", "tests")

    assert (outcome.status, outcome.rules) == (3, ["no-runner"]), outcome
    assert "Run `./gradlew test` once" in outcome.stdout


def test_old_choice_of_tests_goes_with_the_new_dependencies():
    filtered = GRADLE.replace("'java'", "'java-library'").replace("Platform()", "Platform()\n    exclude '{*'")
    mixed = with_old_harness("build.gradle", GRADLE, filtered)
    assert ("java-library" in mixed, "exclude" in mixed, mixed.count("useJUnitPlatform")) == (True, False, 1)

    new = "<properties><skipTests>true</skipTests><lib>2</lib></properties>"
    assert with_old_harness("pom.xml", "", new) == "<properties><lib>2</lib></properties>"


PIECES = ["test {", "}", "\n", "'", "<plugin>", "</plugin>", "maven-surefire-plugin", "<properties>", "</properties>"]


@given(st.sampled_from(["pom.xml", "build.gradle"]), st.lists(st.sampled_from([*PIECES, "<test>a</test>"])))
def test_unchanged_build_file_is_left_as_it_is(path, pieces):
    text = "".join(pieces)

    assert with_old_harness(path, text, text) == text
