"""The papers' tables: for each row, a packaged recipe and the published figure."""

import functools

from handgcn_zoo.presets.manifest import Record
from handgcn_zoo.utils.filesystem import get_data_directory
from handgcn_zoo.utils.serialization import parse_yaml


class TableRow(Record):
    """One figure of a table.

    Attributes:
        label: What the report calls the row.
        recipe: The packaged recipe with the row's setting.
        published: Top-1 in percent, if our copy of the paper states it.
        fuses: Recipes that each train one stream of `recipe`. Their runs, which other rows may share, are fused in
            place of a run of `recipe`.
    """

    label: str
    recipe: str
    published: float | None = None
    fuses: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """The row's directory in an experiment, and its key in the scores."""
        return get_recipe_stem(self.recipe)


class PaperTable(Record):
    """The rows of a paper's table that report its authors' own runs. `note` says how the figures were read."""

    title: str
    note: str = ""
    rows: tuple[TableRow, ...]


def get_recipe_stem(recipe: str) -> str:
    """Return a packaged recipe's name without its `paper/` or `zoo/`."""
    return recipe.rpartition("/")[2]


@functools.cache
def read_paper_tables() -> dict[str, PaperTable]:
    """Return the packaged tables by name, such as `paper/hg_gcn_table6`."""
    paths = sorted(get_data_directory("recipes").glob("paper/tables/*.yaml"))
    return {f"paper/{path.stem}": PaperTable.model_validate(parse_yaml(path.read_bytes())) for path in paths}
