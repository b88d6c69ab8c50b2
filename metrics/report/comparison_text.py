"""A comparison in each format."""

from collections.abc import Sequence

from . import tables
from .comparison import comparison_cells
from .differences import Comparison, difference_cells, legend

_TABLES = {"text": tables.as_text, "markdown": tables.as_markdown, "latex": tables.as_latex}
_TABLES |= {"md": tables.as_markdown, "tex": tables.as_latex}


def render(comparison: Comparison, form: str, assumed: Sequence[str]) -> str:
    """The means, the differences and the findings. LaTeX has one tabular, of the means, and the rest in comments."""
    if write_records := tables.RECORDS.get(f".{form}"):
        return write_records(comparison.summaries)
    write, cells = _TABLES[form], comparison_cells(comparison.summaries, comparison.columns)
    if not any(contrast.corrected for contrast in comparison.contrasts):
        return write(cells, assumed)
    findings = [
        tables.one_line(line)
        for contrast in comparison.contrasts
        if not contrast.other.get("class") or any(map(contrast.verdict, contrast.results))
        for line in contrast.other["findings"]
    ]
    if write is tables.as_latex:
        lines = [*tables.as_text(difference_cells(comparison.contrasts)).splitlines(), *findings]
        return "".join(f"% {line}\n" for line in lines) + write(cells, assumed, legend(comparison.contrasts))
    listed = tables.list_assumptions(assumed)
    if write is tables.as_markdown:
        findings = [f"- {tables.escaped(line)}" for line in findings]
        listed = tables.list_assumptions(list(map(tables.escaped, assumed)), "- ")
    parts = write(cells), render_differences(comparison, form), "".join(f"{line}\n" for line in findings), listed
    return "\n".join(filter(None, parts))


def render_differences(comparison: Comparison, form: str) -> str:
    return _TABLES[form](difference_cells(comparison.contrasts), (), legend(comparison.contrasts))
