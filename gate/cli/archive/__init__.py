"""`verify-gate archive`."""

import click

from gate.cli.commands import Group, Subcommand

_ACTIONS = {
    "list": Subcommand("gate.cli.archive.reading:list_runs", "stored runs, newest first"),
    "show": Subcommand("gate.cli.archive.reading:show", "one run in full"),
    "stats": Subcommand("gate.cli.archive.reading:stats", "block rates, false alarms, attempts until green"),
    "label": Subcommand("gate.cli.archive.keeping:label", "say whether the gate was right"),
    "verify": Subcommand("gate.cli.archive.keeping:verify", "check the stored files' hashes"),
    "prune": Subcommand("gate.cli.archive.keeping:prune", "delete passed runs beyond the policy's age and size"),
    "replay": Subcommand("gate.cli.archive.judging:replay", "judge a stored run again; exits as `run` does"),
    "eval": Subcommand("gate.cli.archive.judging:evaluate", "replay every labelled run, or give the tasks to an agent"),
    "export": Subcommand("gate.cli.archive.sharing:export", "write runs out"),
    "import": Subcommand("gate.cli.archive.sharing:import_runs", "take in CI artifacts or an export"),
    "pull": Subcommand("gate.cli.archive.sharing:pull", "fetch every new run from GitHub Actions"),
    "serve": Subcommand("gate.cli.archive.serving:serve", "a local page for reviewing and labelling"),
}

archive: click.Group = Group("archive", subcommands=_ACTIONS)
