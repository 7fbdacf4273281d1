/* Uses what lies round a program. Each argument is a step, and some take the next as a name. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

static void need(int holds, const char *what)
{
	if (!holds) {
		perror(what);
		exit(1);
	}
}

static void copy(const char *from, FILE *to)
{
	FILE *file = from ? fopen(from, "r") : stdin;

	need(file && to, "copy");
	for (int c; (c = getc(file)) != EOF;)
		putc(c, to);
	need(!fflush(to), "write");
}

static char *map(int fd)
{
	char *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	need(shared != MAP_FAILED, "mmap");
	return shared;
}

static void hear_from_child(char *shared)
{
	if (!fork()) {
		strcpy(shared, "shared");
		_exit(0);
	}
	wait(NULL);
	puts(shared);
}

static void share_by_name(void)
{
	int fd = shm_open("/name", O_RDWR | O_CREAT, 0600);

	need(fd >= 0 && !ftruncate(fd, 4096), "shm_open");
	hear_from_child(map(fd));
	shm_unlink("/name");
}

static void share_by_key(void)
{
	int id = shmget(IPC_PRIVATE, 4096, 0600);
	char *shared = shmat(id, NULL, 0);

	need(shared != (char *)-1 && !shmctl(id, IPC_RMID, NULL), "shmget");
	hear_from_child(shared);
}

static void watch_folder(void)
{
	char event[sizeof(struct inotify_event) + 256];
	int watch = inotify_init();

	need(inotify_add_watch(watch, ".", IN_CREATE) >= 0 && !mkdir("seen", 0700), "inotify");
	need(read(watch, event, sizeof(event)) > 0, "read");
	puts(event + sizeof(struct inotify_event));
}

static void overflow_heap(void)
{
	volatile char *volatile object = malloc(32);

	dprintf(STDOUT_FILENO, "tagged %d\n", ((uintptr_t)object >> 56 & 15) != 0);
	object[32] = 1;
}

static void fill_disk(void)
{
	static char zeros[65536];
	int fd = creat("all", 0600);

	while (write(fd, zeros, sizeof(zeros)) > 0)
		;
}

static void print_end_of_input(void)
{
	need(!fseek(stdin, -4, SEEK_END), "fseek");
	printf("%ld ", ftell(stdin));
	copy(NULL, stdout);
}

int main(int argc, char **argv)
{
	for (char **step = argv + 1; step < argv + argc; step++) {
		if (!strcmp(*step, "input"))
			copy(NULL, stdout);
		else if (!strcmp(*step, "end"))
			print_end_of_input();
		else if (!strcmp(*step, "print"))
			copy(*++step, stdout);
		else if (!strcmp(*step, "save"))
			copy("/dev/stdin", fopen(*++step, "w"));
		else if (!strcmp(*step, "increment")) {
			volatile char *first = map(open(*++step, O_RDWR));

			*first = *first + 1;
		} else if (!strcmp(*step, "fill"))
			fill_disk();
		else if (!strcmp(*step, "link"))
			need(!symlink("/etc", *++step), "symlink");
		else if (!strcmp(*step, "environment"))
			for (char **each = environ; *each; each++)
				puts(*each);
		else if (!strcmp(*step, "shm_open"))
			share_by_name();
		else if (!strcmp(*step, "shmget"))
			share_by_key();
		else if (!strcmp(*step, "inotify"))
			watch_folder();
		else if (!strcmp(*step, "overflow"))
			overflow_heap();
		else
			return 2;
	}
	return 0;
}
