"""QA: run the software on the base and the head, and report only what was seen."""
