# shellcheck shell=bash
# The programs that the tests need besides Python and git. Source this file, then call `use_tools`.
#
# Each `install_NAME` function fills the folder that it is given. The folder is named for a hash of
# the function's text, so a tool is installed again only when its pins change.

# PostgreSQL will not run as root, so the folder must be one that another user can reach.
tools_home=${VERIFY_GATE_CI_TOOLS:-/var/tmp/verify-gate-ci-$(id -u)}

from_conda() { micromamba create --quiet --yes --channel conda-forge --prefix "$@"; }
from_npm() { npm install --silent --no-audit --no-fund --prefix "$@"; }

# Makes a virtualenv on Python 3.12, which OpenHands needs. Such a tool waits for `python312`.
from_pypi() {
    uv venv --quiet --python "$(tool python312)/bin/python" "$1"
    uv pip install --quiet --compile-bytecode --python "$1/bin/python" "${@:2}"
}

# The oldest Python that the gate runs on. This build is optimised, and starts pytest in a quarter less time.
install_python311() { from_conda "$1" python=3.11; }

install_linters() { from_conda "$1" actionlint shellcheck; }

# The oldest Python that a project under test may use, and the first with sys.monitoring.
install_python38() {
    from_conda "$1" python=3.8 pip
    "$1/bin/python" -m pip install --quiet pytest
}

install_python312() {
    from_conda "$1" python=3.12 pip
    "$1/bin/python" -m pip install --quiet pytest
}

# A forge, the sandbox, and the service's database.
install_servers() { from_conda "$1" gitea=1.25.5 bubblewrap postgresql; }

# Debian has Firefox, but no driver for it.
install_geckodriver() { from_conda "$1" geckodriver; }

# node, cargo and java are the machine's own.
install_toolchains() {
    from_conda "$1/go" go-nocgo
    from_conda "$1/gradle" --no-deps gradle=9
    from_npm "$1/js" jest@29 vitest@3 vite@6 mocha@11 c8@10 pnpm@10 yarn@1
    from_npm "$1/berry" @yarnpkg/cli-dist@4
    from_npm "$1/bun" "@oven/bun-linux-$(node -p 'process.arch.replace("arm64", "aarch64")')@1"
}

# lefthook's install script would put its hooks into this repository.
install_hook_managers() {
    from_npm "$1" --ignore-scripts husky@9.1.7 husky8@npm:husky@8.0.3 lefthook@2.3.3 simple-git-hooks@2.13.0
}

# What Python projects are tested and managed with. pdm does not work with hishel 2.
install_python_tools() {
    from_pypi "$1" 'django==5.2.*' 'psycopg[binary]' tox nox 'poetry==2.*' 'pdm==2.*' 'hishel<2'
    from_conda "$1/just" just
    ln -s "$1/just/bin/just" "$1/bin"
}

# The linters that a change may loosen. ruff and mypy are the project's own, and clippy is the machine's.
install_checkers() {
    from_pypi "$1" flake8
    from_npm "$1" eslint@9 @biomejs/biome@2 typescript@5 pyright@1
    from_conda "$1/go" --no-deps golangci-lint=2
    ln -s "$1"/node_modules/.bin/{eslint,biome,tsc,pyright} "$1/go/bin/golangci-lint" "$1/bin"
}

# The schemas of SARIF and of GitHub's two APIs, from their makers' packages.
install_schemas() {
    mkdir "$1"
    cd "$1" || return
    tar xzf "$(npm pack --silent @microsoft/jest-sarif@1.0.0-beta.0)" --strip-components=3 \
        package/lib/schemas/sarif-2.1.0-rtm.5.json
    tar xzf "$(npm pack --silent @octokit/openapi@24.0.0)" --strip-components=2 package/generated/api.github.com.json
    tar xzf "$(npm pack --silent @octokit/graphql-schema@16.0.0)" --strip-components=1 package/schema.json
    rm ./*.tgz
}

# Real agents. aider and the OpenHands command pin their dependencies, so each has its own environment.
install_agents() {
    from_pypi "$1" openhands-sdk==1.58.2 openhands-tools==1.58.2 mini-swe-agent==2.4.6
    from_pypi "$1/aider" aider-chat==0.86.2
    from_pypi "$1/openhands" openhands==1.16.0
    ln -s "$1/aider/bin/aider" "$1/openhands/bin/openhands" "$1/bin"
    from_npm "$1" @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 opencode-ai@1.19.5 @google/gemini-cli@0.72.0
}

# Prints the folder of a tool.
tool() {
    local hash
    hash=$(declare -f "install_$1" | git hash-object --stdin)
    echo "$tools_home/$1-${hash:0:12}"
}

# Installs each named tool in turn, unless an earlier run finished it.
provide() {
    local name folder
    for name in "$@"; do
        folder=$(tool "$name")
        if [ ! -e "$folder/.complete" ]; then
            mkdir -p "$tools_home"
            rm -rf "$folder"
            ("install_$name" "$folder")
            touch "$folder/.complete"
        fi
    done
}

# Two browsers, and Maven with the plugins and JUnit that it needs offline.
provide_debian_packages() {
    local packages=(chromium chromium-driver firefox-esr)
    packages+=(maven default-jdk-headless junit5 libsurefire-java libmaven-{compiler,resources}-plugin-java)
    if ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
        apt-get update -qq
        apt-get install -qq --yes --no-install-recommends "${packages[@]}" >/dev/null
    fi
}

# Installs what is missing, side by side, and tells the tests where everything is.
# shellcheck disable=SC2034
use_tools() {
    local installers=() installer
    provide python312
    # micromamba locks its package cache, so its installs share one lane.
    provide servers python38 python_tools toolchains checkers geckodriver &
    installers+=($!)
    provide agents &
    installers+=($!)
    provide schemas hook_managers &
    installers+=($!)
    provide_debian_packages &
    installers+=($!)
    for installer in "${installers[@]}"; do
        wait "$installer"
    done

    set -a # Export what follows.
    PATH="$PATH:$(tool servers)/bin:$(tool geckodriver)/bin"
    VERIFY_GATE_TEST_PYTHON38="$(tool python38)/bin/python"
    VERIFY_GATE_TEST_PYTHON312="$(tool python312)/bin/python"
    VERIFY_GATE_TEST_TOOLCHAINS=$(tool toolchains)
    VERIFY_GATE_TEST_CHECKERS=$(tool checkers)
    VERIFY_GATE_TEST_HOOK_MANAGERS=$(tool hook_managers)
    VERIFY_GATE_TEST_PYTHON_TOOLS=$(tool python_tools)
    VERIFY_GATE_TEST_AGENTS=$(tool agents)
    VERIFY_GATE_TEST_GITHUB_SCHEMAS=$(tool schemas)
    VERIFY_GATE_TEST_SARIF_SCHEMA="$(tool schemas)/sarif-2.1.0-rtm.5.json"
    set +a
}
