"""`python -m handgcn_zoo` is the `handgcn` command."""

from handgcn_zoo.cli import main

main()
