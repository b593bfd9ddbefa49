#include <malloc.h>

#include "cli/command_line.h"

int main(int argc, char** argv) {
  // Left alone, glibc raises these as large blocks are freed. Each thread's heap then keeps as many
  // scanned chunks as it ever held, and memory creeps up with the length of a scan.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 2 << 20);
  return tailrace::run_command_line(argc, argv);
}
