/* Preloaded into a server, so that a test can make one fdatasync fail as Linux does: slowly, and
 * only once. The test asks for that by creating the file `fail-next-fsync`. */

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

int fdatasync(int descriptor) {
    if (unlink("fail-next-fsync") != 0) {
        return syscall(SYS_fdatasync, descriptor);
    }
    usleep(300000);
    errno = EIO;
    return -1;
}
