/* Calls code in a page that BTI guards: guarded landing|astray. */
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define BTI_C		0xd503245f
#define MOV_W0_42	0x52800540
#define RET		0xd65f03c0

int main(int count, char **words)
{
	static const unsigned int code[] = { BTI_C, MOV_W0_42, RET };
	/* As the dynamic loader does, since Linux refuses the flag on a core without BTI. */
	int guard = getauxval(AT_HWCAP2) & HWCAP2_BTI ? PROT_BTI : 0;
	unsigned int *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (count != 2 || page == MAP_FAILED)
		return 1;
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + 3);
	if (mprotect(page, 4096, PROT_READ | PROT_EXEC | guard))
		return 2;
	printf("guarded %d\n", !!guard);
	fflush(stdout);
	return ((int (*)(void))(page + !strcmp(words[1], "astray")))();
}
