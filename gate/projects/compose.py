"""The servers that a project's compose file starts for it."""

import re
import shlex

from gate.core.nested import dig
from gate.core.regex import regex
from gate.system.git import Repository

_FILE = regex(r"(?:[\w.-]+/)?(?:docker-)?compose(?:[.-](?:test|dev|local)\w*)?\.ya?ml")
_FOUND_UNASKED = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
_SERVER_IMAGE = regex(
    r"postgres|postgis|pgvector|timescale|mysql|mariadb|mssql|mongo(?!-express)|redis|valkey|memcached|rabbitmq"
    r"|elasticsearch|opensearch|clickhouse|kafka|minio|localstack"
)


def compose_setup(repo: Repository, tree: str) -> str | None:
    """A command for `tests.setup` that starts its databases, caches and brokers, and not the application."""
    files = filter(_FILE.fullmatch, repo.entries(tree))
    for path in sorted(files, key=lambda path: ("test" not in path, len(path))):
        servers = _servers(repo.read_file(tree, path) or b"")
        if servers:
            option = [] if path in _FOUND_UNASKED else ["-f", path]
            return shlex.join(["docker", "compose", *option, "up", "-d", "--wait", *servers])
    return None


def _servers(content: bytes) -> list[str]:
    import yaml

    try:
        services = dig(yaml.load(content, yaml.BaseLoader), "services")  # It ignores compose's own tags.
    except (yaml.YAMLError, RecursionError):
        return []
    if not isinstance(services, dict):
        return []
    images = {name: dig(service, "image") for name, service in services.items() if re.fullmatch(r"\w[\w.-]*", name)}
    return [name for name, image in images.items() if isinstance(image, str) and _SERVER_IMAGE.search(image)]
