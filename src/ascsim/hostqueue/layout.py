"""Where things lie in a queue's file: a control area, then blocks. Positions count 64-bit words."""

from ascsim.hostqueue import head

# Queues with this mark must always open. So a new word goes where they have 0, and 0 must mean what they meant.
MAGIC = int.from_bytes(b"ascsimq1", "little")

# Set once.
FORMAT, DEPTH, MAX_MESSAGE_BYTES, HETEROGENEOUS, PRODUCERS, OWNER_PID = range(6)
# Set when the file grows.
FILE_BYTES, BLOCKS_END = 6, 7
# The mutex has the words 8 to 15. BUSY is 1 while its holder changes things.
MUTEX = 8
BUSY, FIRST, LAST, COUNT, LAST_TRANS_ID = range(16, 21)
# Futexes: 1 while someone sleeps until a message comes, or until one is taken.
READERS_WAIT, WRITERS_WAIT = 21, 22
DESTROYED = 23
# The latest end-of-sequence or abnormal message, for the readers that did not take it themselves.
ENDING_TRANS_ID, ENDING_KIND, ENDING_CAUSE_BYTES = range(24, 27)
# Producers that have ended their part of the current sequence.
ENDED_PRODUCERS = 27
# The pid of a process that went without closing its handle, or 0.
LOST_PRODUCER, LOST_CONSUMER = 28, 29
BLOCK_COUNT, SEATS_IN_USE, LAST_TOKEN, SEATS_VACATED = range(30, 34)
# The id of the latest ending that a reader has taken. An earlier message cannot be put back.
TAKEN_ENDING_ID = 34
# A message that went with a dead reader, and that reader's pid, until somebody has been told.
LOST_TRANS_ID, LOST_HOLDER = 35, 36
# The pid of a producer that died in the middle of the current sequence, or 0.
CUT_SHORT_BY = 37
# One list of free blocks for each power of two.
FREE_LISTS = 64
SIZE_CLASSES = 64

NAME_OFFSET = 1024
CAUSE_OFFSET = 2048
MAX_CAUSE_BYTES = 6144

# Every open handle has a seat.
SEATS = (CAUSE_OFFSET + MAX_CAUSE_BYTES) // 8
MAX_SEATS = 1024
SEAT_WORDS = 5
TOKEN, PID, PRODUCING, CONSUMING, LEFT = range(SEAT_WORDS)
# Values of PRODUCING, beside 0 for a handle that has never sent.
MID_SEQUENCE, BETWEEN_SEQUENCES = 1, 2
# Values of LEFT, beside 0 for a handle that is open or was killed.
CLOSED, FAILED = 1, 2

CONTROL_BYTES = 8 * (SEATS + MAX_SEATS * SEAT_WORDS)

# A block has 2**SIZE_CLASS bytes, of which BACKED_BYTES have memory behind them. It holds these words, the private
# head, the payload, and after an abnormal payload the cause.
SIZE_CLASS, HOLDER, NEXT, BACKED_BYTES, PAYLOAD_BYTES, CAUSE_BYTES = range(6)
# IN_HAND equals HOLDER while a reader may still be working on the batch. DEAD_PID is that of a reader that died with
# this batch in hand or, on an ending, of a producer that died in its sequence.
IN_HAND, DEAD_PID = 6, 7
HEAD_OFFSET = 64
END_FLAG = (HEAD_OFFSET + head.END_FLAG_OFFSET) // 8
TRANS_ID = (HEAD_OFFSET + head.TRANS_ID_OFFSET) // 8
PAYLOAD_OFFSET = HEAD_OFFSET + head.HEAD_BYTES
# Values of HOLDER. Any other is the token of the seat that is writing or reading the block.
FREE, QUEUED = 0, 1
# The owner takes the first seat, and tokens are never used twice.
OWNER_TOKEN = 2
