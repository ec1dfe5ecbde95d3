"""The limits on input. Exceeding one raises :class:`~pykeen_group.errors.LimitError`."""

#: Characters in one line, or one quoted cell, of delimited or tagged text. A paper of 5,000 authors has about 1 Mi.
MAX_LINE_LENGTH = 8 * 2**20
#: Characters in one JSON record, or in one API page of records.
MAX_RECORD_LENGTH = 128 * 2**20
#: Characters in one JSON string. It is checked whenever the read buffer doubles.
MAX_STRING_LENGTH = 4 * 2**20
#: Characters in one label.
MAX_LABEL_LENGTH = 2**16
#: Rows in one table.
MAX_ROW_COUNT = 50_000_000
#: Decompressed bytes per compressed byte. Real exports have about 5 to 15.
MAX_COMPRESSION_RATIO = 100
#: The decompressed size in bytes up to which any ratio is accepted.
MAX_UNCHECKED_SIZE = 64 * 2**20
#: The decompressed size in bytes of a workbook, which is loaded whole.
MAX_WORKBOOK_SIZE = 2**30
#: Rows times columns of a worksheet, up to its last value. Empty cells take memory too.
MAX_WORKSHEET_CELL_COUNT = 60_000_000
