/* For LD_PRELOAD: programs find files in any letter case, and list them as they were made.
   As on a Mac, getcwd gives the real spelling, and Python's realpath keeps the typed one. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

enum { HERE = -100, NO_WAITING = 04000, LONGEST = 4096, NAME_AT = 19, LENGTH_AT = 16 };
long syscall(long, ...);

/* Respells `name`, the last part of `path`, as its folder lists it. */
static void respell(int base, char *path, char *name) {
  char entries[4096], first = *name;
  if (!syscall(SYS_faccessat, base, path, 0)) return;
  *name = 0;
  long size, folder = syscall(SYS_openat, base, *path ? path : ".", NO_WAITING);
  *name = first;
  if (folder < 0) return;
  while ((size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0)
    for (char *at = entries; at < entries + size; at += *(unsigned short *)(at + LENGTH_AT))
      if (!strcasecmp(at + NAME_AT, name)) strcpy(name, at + NAME_AT);
  syscall(SYS_close, folder);
}

static const char *real(int base, const char *typed, char *path) {
  int before = errno;
  if (!typed || strlen(typed) >= LONGEST) return typed;
  strcpy(path, typed);
  for (char *name = path, *end; name; name = end ? end + 1 : 0) {
    if ((end = strchr(name, '/'))) *end = 0;
    if (*name) respell(base, path, name);
    if (end) *end = '/';
  }
  errno = before;
  return path;
}

/* Every other argument of these functions fits a register, and is passed on as it came. */
#define NEXT(name) ((long (*)())dlsym(RTLD_NEXT, #name))
#define PATH(name) long name(char *p, long a, long b) { \
  char path[LONGEST]; return NEXT(name)(real(HERE, p, path), a, b); }
#define PATH_AT(name) long name(int base, char *p, long a, long b, long c) { \
  char path[LONGEST]; return NEXT(name)(base, real(base, p, path), a, b, c); }
#define TWO_PATHS(name) long name(char *p, char *q) { \
  char one[LONGEST], two[LONGEST]; return NEXT(name)(real(HERE, p, one), real(HERE, q, two)); }

PATH(open) PATH(open64) PATH(fopen) PATH(fopen64) PATH(opendir) PATH(access) PATH(chdir)
PATH(stat) PATH(stat64) PATH(lstat) PATH(lstat64) PATH(readlink) PATH(chmod)
PATH(mkdir) PATH(rmdir) PATH(unlink) TWO_PATHS(rename) TWO_PATHS(link)
PATH_AT(openat) PATH_AT(openat64) PATH_AT(fstatat) PATH_AT(fstatat64) PATH_AT(statx)
