"""`make demo`."""

import json
import subprocess
from datetime import date
from decimal import Decimal

from pyarrow import orc
from support.paths import BIN, ROOT


def test_the_demo_loads_the_good_rows_and_shows_the_bad_ones(tmp_path):
    build = tmp_path / "a build"
    build.mkdir()
    (build / "bin").symlink_to(BIN)
    for _ in range(2):
        output = subprocess.check_output([ROOT / "examples" / "demo" / "run", build], text=True)

    assert "100,000 read, 99,997 written, 3 dirty" in output
    rejects = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    assert [(reject["row"]["order_id"], reject["column"]) for reject in rejects] == [
        (4217, "amount"),
        (60452, "order_date"),
        (99001, "amount"),
    ]
    (file,) = (build / "demo" / "warehouse" / "orders").glob("orders*")
    table = orc.read_table(file)
    assert table.num_rows == 99_997
    assert list(table.slice(0, 1).to_pylist()[0].values()) == [
        1,
        "customer 2919",
        Decimal("47.29"),
        date(2024, 1, 1),
    ]
