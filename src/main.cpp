#include <malloc.h>
#include <sys/resource.h>

#include "cli/command_line.h"

int main(int argc, char** argv) {
  // Left alone, glibc raises the first as large blocks are freed. Each thread's heap then keeps as
  // many scanned chunks as it ever held, and memory creeps up with the length of a scan. The second
  // is above Kafka's queue of small records, whose pages would otherwise be faulted in anew.
  mallopt(M_MMAP_THRESHOLD, 3 << 19);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  // The usual soft limit, 1024, is less than a server's connections or a lake's spools may need.
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  return tailrace::run_command_line(argc, argv);
}
