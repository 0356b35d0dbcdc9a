import pandas as pd
import pytest

from irc_core.errors import InputError
from tests.support.profile_tables import changed, column


@pytest.mark.parametrize(
    "date", ["2021-04-25", "25/04/2021", "4/25/21", "25.4.2021", "25 Apr 2021", "April 25, 2021", "44311", "20210425"]
)
def test_dates(read, date):
    assert (read(changed(date=date)).table.date == pd.Timestamp(2021, 4, 25)).all()


def test_an_ambiguous_date(read):
    with pytest.raises(InputError, match="--date-order"):
        read(column(["6,01/02/2024"], "ph,date"))
    assert read(column(["6,01/02/2024"], "ph,date"), date_order="day-first").table.date[0].month == 2
