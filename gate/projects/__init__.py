"""Finding a project's suites, setting up their environment, running them and reading the results.

All that depends on a language is in one folder for each ecosystem, behind `protocol.Ecosystem`.
"""

from gate.projects.command.ecosystem import Command
from gate.projects.go.ecosystem import Go
from gate.projects.java.ecosystem import Java
from gate.projects.javascript.ecosystem import JavaScript
from gate.projects.protocol import Ecosystem
from gate.projects.python.ecosystem import Python
from gate.projects.rust.ecosystem import Rust

# Suites run in this order. `Command` stands last, since it takes any command and any file that the others do not.
ECOSYSTEMS: tuple[Ecosystem, ...] = (Python(), JavaScript(), Go(), Rust(), Java(), Command())
