"""`verify-gate hook`: the entry points of the git hooks, of pre-commit, and of the agents' own hooks."""

import click

from gate.cli.commands import Command

_GIT_HOOKS = ("pre-push", "pre-receive", "pre-commit", "pre-commit-push", "post-commit")
_AGENT_HOOKS = ("agent-start", "agent-tool", "agent-stop")


@click.command(cls=Command, epilog="ARGUMENTS are what git passes to the hook.")
@click.argument("name", type=click.Choice((*_GIT_HOOKS, *_AGENT_HOOKS)))
@click.argument("arguments", nargs=-1)
@click.option("--agent", metavar="NAME", default="claude-code", help="whose hook this is")
@click.option("--deadline", metavar="SECONDS", type=int, default=0, help="answer before the agent gives up")
def hook(name: str, arguments: tuple[str, ...], agent: str, deadline: int) -> int:
    # An agent calls its hook before every command, and must not wait for the engine to load.
    if name in _AGENT_HOOKS:
        from gate.cli.hook.agent import answer

        return answer(name, agent, deadline)
    if name == "post-commit":
        from gate.cli.hook.post_commit import start_for_commit

        return start_for_commit()
    from gate.cli.hook.git import verify_for

    return verify_for(name, arguments)
