"""A folder or an archive of ratings may have a file for each system, or for each annotator."""

from pathlib import Path

from evalsite.corpus.evidence import letters
from evalsite.corpus.files import plain_name
from evalsite.corpus.pooling import FILE_COLUMN
from evalsite.corpus.source import Source
from evalsite.corpus.table import Table
from evalsite.judgements.rated_table import RatedTable
from evalsite.judgements.wide import evident_pattern


def file_names(sources: list[Source]) -> list[str]:
    """Each file's own name, or else that of its folder."""
    stems = [Path(plain_name(source.name.name)).stem for source in sources]
    folders = [source.name.parent.name for source in sources]
    if len(set(stems)) < len(stems) == len(set(folders)):
        return folders
    pairs = zip(stems, folders, strict=True)
    return [stem if stems.count(stem) == 1 else folder for stem, folder in pairs]


def are_annotators(names: list[str]) -> bool:
    """Such as `rater1` and `rater2`."""
    return evident_pattern(names, ["annotator"]) == "{annotator}"


def add_file_column(table: Table, name: str, is_annotator: bool = False) -> None:
    """The user may name `file` like a column, and it then has the file's name."""
    source = table.source
    if is_annotator and not source.has_chosen("annotator") and not source.columns.get("annotator"):
        source.choices = {**source.choices, "columns": {**source.columns, "annotator": FILE_COLUMN}}
    is_named = any(FILE_COLUMN in said.split(",") for said in source.columns.values())
    if is_named and FILE_COLUMN not in table.header:
        table.add(FILE_COLUMN, [name] * len(table))


def may_name_a_system(source: Source) -> bool:
    """Not if the file is one person's, or if all the files are said to rate one system."""
    return source.columns.get("annotator") != FILE_COLUMN and source.columns.get("system") != ""


def ask_whose_files(tables: list[RatedTable]) -> None:
    """Files are taken for systems, unless they name theirs or seem each to be one person's."""
    table, source = tables[0].table, tables[0].table.source
    people = [{*one.judgements.rater.distinct()} - {""} for one in tables]
    is_guessed = "system" not in source.columns and any(
        "system" not in one.found and len(one.judgements.systems()) == 1 for one in tables
    )
    are_own = {*map(len, people)} == {1} and len(set.union(*people)) > 1
    if is_guessed and (are_own or _rate_the_same_texts(*tables[:2])):
        raise table.ask(
            "there is no column for the system, and each file seems to be one person's.",
            advice="Add --column system=NAME, or --column system= for a single system. If each "
            f"file is a system's all the same, add --column system={FILE_COLUMN}.",
        )
    if not (is_guessed or any(people) or source.has_chosen("annotator")):
        raise table.ask(
            "no column names the annotator, so each file may be one person's. If so, the annotator "
            f"is '{FILE_COLUMN}'.",
            advice=f"Add --column annotator={FILE_COLUMN}. If not, add --column annotator=.",
            decides=["annotator"],
            suggests={"annotator": FILE_COLUMN},
        )


def _rate_the_same_texts(first: RatedTable, second: RatedTable) -> bool:
    if first.texts is None or second.texts is None:
        return False
    own, other = (set(map(letters, one.distinct())) for one in (first.texts, second.texts))
    return len(own) > 1 and len(own & other) >= 0.9 * len(own)


def without_overview(tables: list[RatedTable]) -> list[RatedTable]:
    """Beside a file for each system, a file of all the systems repeats or sums up their ratings."""
    own = [one for one in tables if "system" not in one.found]
    if len(own) in (0, len(tables)):
        return tables
    systems = {name for one in own for name in one.judgements.system.distinct()}
    for source, names in [
        (t.table.source, t.judgements.system) for t in tables if "system" in t.found
    ]:
        if set(names.distinct()) != systems:
            other = own[0].table.source.name
            raise source.error(None, f"it names its systems, and {other} does not. Leave one out.")
        note = f"{source.name} is passed over, since each of its systems has a file of its own."
        own[0].table.source.reading.notes.append(note)
    return own
