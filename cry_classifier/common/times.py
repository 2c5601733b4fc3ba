"""Reading a table's times, as spreadsheets write them in different countries."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from cry_classifier.common.units import Seconds

# A number whose comma or point could mark decimals or thousands.
EITHER_WAY = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
# Not `1:30`, which may be in minutes or in hours.
CLOCK = re.compile(r"(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)")


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that these cells show to be decimal, as `0,298` and `1,5` do for the comma."""
    clear = (cell for cell in cells if not EITHER_WAY.fullmatch(cell))
    return {match[1] for cell in clear if (match := re.fullmatch(r"[\d:]*([.,])\d+", cell))}


@dataclass(frozen=True)
class TimeColumn:
    role: str
    unit: Seconds
    marks: set[str]
    """The decimal marks of the table's times."""

    def seconds(self, text: str) -> Seconds:
        if clock := CLOCK.fullmatch(text):
            hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups())
            return round(3600 * hours + 60 * minutes + seconds, 9)
        if (either := EITHER_WAY.fullmatch(text)) and not self._is_decimal(either[1]):
            raise ValueError(
                f"the {either[1]!r} in {self.role} {text!r} may mark decimals or thousands; "
                "write times with a decimal point, and no mark for thousands"
            )
        try:
            number = float(text.replace(",", "."))
        except ValueError:
            number = math.nan
        if not 0 <= number < math.inf:
            raise ValueError(f"{self.role} is {text!r}; give seconds, such as 12.5, or 0:01:12.5")
        return number if self.unit == 1 else round(number * self.unit, 9)

    def _is_decimal(self, mark: str) -> bool:
        """Without a sign either way, `1.500` is taken as written in seconds, but not in ms."""
        if mark == ".":
            return "." in self.marks or (not self.marks and self.unit == 1)
        return self.marks == {","}
