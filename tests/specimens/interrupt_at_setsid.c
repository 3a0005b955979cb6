/* A library to preload. A process that is about to leave its group first sends SIGINT to it, as a
   Ctrl-C at the worst moment would. Only the one that removes the file $INTERRUPT_IF does so. If it
   survives, it makes a folder of that name. */
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

pid_t setsid(void) {
    const char *file = getenv("INTERRUPT_IF");
    if (file && !unlink(file)) {
        kill(0, SIGINT);
        mkdir(file, 0700);
    }
    return syscall(SYS_setsid);
}
