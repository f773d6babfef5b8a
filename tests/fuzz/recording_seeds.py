"""Writes a WAV file, a .tradb file and a sensor table for a fuzzer. Usage: recording_seeds.py FOLDER"""

import random
import sqlite3
import struct
import sys
import wave
from pathlib import Path

folder = Path(sys.argv[1])
samples = struct.pack("<600h", *(round(random.gauss(0, 3 + 900 * (540 <= i < 570))) for i in range(600)))
with wave.open(str(folder / "wav"), "wb") as out:
    out.setparams((2, 2, 10**6, 0, "NONE", ""))
    out.writeframes(samples)

(folder / "tradb").unlink(missing_ok=True)
with sqlite3.connect(folder / "tradb") as database:
    database.executescript("""
        PRAGMA page_size = 512;
        CREATE TABLE tr_globalinfo (Key, Value);
        CREATE TABLE tr_params (ID, ADC_µV, TR_mV);
        CREATE TABLE tr_data (TRAI, Chan, Time, Pretrigger, SampleRate, Samples, Thr, ParamID, DataFormat, Data);
        INSERT INTO tr_globalinfo VALUES ('TimeBase', '10000000');
        INSERT INTO tr_params VALUES (1, 1.5, 0.003);
    """)
    database.execute("INSERT INTO tr_data VALUES (1, 1, 9000, 40, 1000000, 100, 66, 1, 0, ?)", [samples[1000:]])

(folder / "table").write_text("Channel;X (mm);y_m;z\n;;;cm\nCh1;0;0;1\n2;500;0,1;\n3;250;0,6;0\n")
