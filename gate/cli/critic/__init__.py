"""`verify-gate critic`."""

import click

from gate.cli.commands import Group, Subcommand

_ACTIONS = {
    "score": Subcommand("gate.cli.critic.scoring:score", "give each transcript's probability of success"),
    "rank": Subcommand("gate.cli.critic.scoring:rank", "order attempts at one task, the best first"),
    "compare": Subcommand("gate.cli.critic.comparing:compare", "run attempts against one another, and rank them"),
    "watch": Subcommand("gate.cli.critic.scoring:watch", "score a transcript again whenever it grows"),
    "eval": Subcommand("gate.cli.critic.training:measure", "measure the critic on runs with known outcomes"),
    "train": Subcommand("gate.cli.critic.training:train", "fit the embedded model"),
    "outcomes": Subcommand("gate.cli.critic.training:list_outcomes", "derive what became of each archived run"),
}

critic: click.Group = Group("critic", subcommands=_ACTIONS)
