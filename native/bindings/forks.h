// A compiled program's own calls of fork.
#pragma once

namespace ascsim {

// Has each do what os.fork does, so that the child's Python is whole and has no lock of a thread that is gone.
void keep_python_across_forks();

} // namespace ascsim
