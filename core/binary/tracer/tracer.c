/* The library that traced processes preload. It installs the stubs of src/stubs.rs in each image
 * that its plan lists, and gives their flags a shared file, which outlasts a crash.
 *
 * It uses no C library, so sanitizers never see it. Whatever goes wrong, it leaves the image as it
 * was and makes no whole trace, and the test then depends on all of that image.
 */

#include <asm/unistd.h>
#include <fcntl.h>
#include <link.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { PAGE = 4096, HEADER = 8, JUMP = 5, MOST_OBJECTS = 1024, LONGEST_PATH = 4096 };

struct list {
    uint64_t offset, count;
};

/* As src/tracer.rs writes it. */
struct image {
    uint64_t dynamic, start, end;
    uint64_t device, inode, size, seconds, nanoseconds;
    struct list sites, stubs, distances;
};

struct site {
    uint32_t address, stub;
    uint8_t original[8];
};

/* An object that has been dealt with. If it is unloaded, the next may take its very place. */
struct seen {
    uintptr_t base;
    const void *dynamic;
    const uint8_t *first_site;
    uint8_t patched[JUMP];
    uint8_t *header;
};

extern struct r_debug _r_debug __attribute__((weak));
extern ElfW(Dyn) _DYNAMIC[] __attribute__((visibility("hidden")));

static struct seen seen[MOST_OBJECTS];
static size_t seen_count;
static char path[LONGEST_PATH];
static size_t folder_length;

static long call6(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    long result;
    do {
        __asm__ volatile("syscall"
                         : "=a"(result)
                         : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                         : "rcx", "r11", "memory");
    } while (result == -4 /* EINTR */ && number != __NR_close);
    return result;
}

static long call(long number, long a, long b, long c) { return call6(number, a, b, c, 0, 0, 0); }

static uint8_t *map(uintptr_t address, size_t size, int protection, int flags, long file) {
    long result = call6(__NR_mmap, (long)address, (long)size, protection, flags, file, 0);
    return result < 0 ? NULL : (uint8_t *)result;
}

static void copy(void *to, const void *from, size_t size) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static int same(const void *left, const void *right, size_t size) {
    const uint8_t *a = left, *b = right;
    for (size_t i = 0; i < size; i++)
        if (a[i] != b[i]) return 0;
    return 1;
}

/* What follows the first `word` in `text`, if it has one. */
static const char *after(const char *text, const char *word) {
    for (; *text; text++) {
        size_t i = 0;
        while (word[i] && text[i] == word[i]) i++;
        if (!word[i]) return text + i;
    }
    return NULL;
}

static char *append_number(char *end, uint64_t number, char separator) {
    if (number >= 10) end = append_number(end, number / 10, 0);
    *end++ = (char)('0' + number % 10);
    if (separator) *end++ = separator;
    return end;
}

/* A debugger has breakpoints of its own among the bytes that we would replace. */
static int is_debugged(void) {
    char status[512];
    long file = call(__NR_open, (long)"/proc/self/status", O_RDONLY | O_CLOEXEC, 0);
    if (file < 0) return 1;
    long length = call(__NR_read, file, (long)status, sizeof status - 1);
    call(__NR_close, file, 0, 0);
    status[length < 0 ? 0 : length] = 0;
    return !after(status, "TracerPid:\t0\n");
}

/* Puts a new file of `size` zeros in the place of the zeros at `flags`. */
static int share_flags(uint8_t *flags, size_t size, uint64_t image) {
    struct rlimit limit = {0, 0};
    call(__NR_getrlimit, RLIMIT_FSIZE, (long)&limit, 0);
    if (limit.rlim_cur < size) return 0;
    long file = -17; /* EEXIST */
    for (uint64_t attempt = 0; file == -17; attempt++) {
        char *end = append_number(path + folder_length, image, '.');
        end = append_number(end, (uint64_t)call(__NR_getpid, 0, 0, 0), '.');
        *append_number(end, attempt, 0) = 0;
        file = call(__NR_open, (long)path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    }
    if (file < 0) return 0;
    /* Written out, so that a full disk cannot raise SIGBUS in a stub. */
    int is_shared = call(__NR_write, file, (long)flags, (long)size) == (long)size &&
                    map((uintptr_t)flags, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file);
    call(__NR_close, file, 0, 0);
    return is_shared;
}

/* Has the kernel copy the pages that the jumps will be written to, a run of them at a time. That
 * costs far less than a fault for each. A kernel before 5.14 refuses, and the faults then do it. */
static void copy_pages(const struct site *sites, size_t count, uintptr_t base) {
    enum { POPULATE_WRITE = 23 };
    for (size_t i = 0; i < count;) {
        uintptr_t first = sites[i].address / PAGE, last = first;
        for (; i < count && sites[i].address / PAGE <= last + 1; i++) last = sites[i].address / PAGE;
        if (last > first)
            call(__NR_madvise, (long)(base + first * PAGE), (long)((last - first + 1) * PAGE), POPULATE_WRITE);
    }
}

static int are_unchanged(const struct site *sites, size_t count, uintptr_t base) {
    for (size_t i = 0; i < count; i++)
        if (!same((void *)(base + sites[i].address), sites[i].original, JUMP)) return 0;
    return 1;
}

/* Returns the header of the flags, or NULL if the image was left as it is. */
static uint8_t *patch(const uint8_t *plan, const struct image *image, uint64_t number, uintptr_t base) {
    const struct site *sites = (const void *)(plan + image->sites.offset);
    const uint32_t *distances = (const void *)(plan + image->distances.offset);
    size_t count = image->sites.count;

    /* The stubs must be within the reach of a 32-bit jump. */
    size_t flags_size = (HEADER + count + PAGE - 1) & -(size_t)PAGE;
    size_t size = flags_size + image->stubs.count;
    uintptr_t wanted = (base + image->start - size - 16 * PAGE) & -(uintptr_t)PAGE;
    int kind = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    uint8_t *flags = map(wanted, size, PROT_READ | PROT_WRITE, kind, -1);
    if (!flags) return NULL;
    uint8_t *stubs = flags + flags_size;
    intptr_t shift = (intptr_t)(base - (uintptr_t)stubs);
    copy(stubs, plan + image->stubs.offset, image->stubs.count);
    for (size_t i = 0; i < image->distances.count; i++) {
        uint32_t distance;
        __builtin_memcpy(&distance, stubs + distances[i], sizeof distance);
        distance += (uint32_t)shift;
        __builtin_memcpy(stubs + distances[i], &distance, sizeof distance);
    }

    uintptr_t first = (base + sites[0].address) & -(uintptr_t)PAGE;
    long length = (long)(base + sites[count - 1].address + JUMP - first);
    if (shift + (intptr_t)image->end > INT32_MAX - PAGE || shift - (intptr_t)size < INT32_MIN + PAGE ||
        call(__NR_mprotect, (long)stubs, (long)image->stubs.count, PROT_READ | PROT_EXEC) ||
        !share_flags(flags, flags_size, number) ||
        call(__NR_mprotect, (long)first, length, PROT_READ | PROT_WRITE | PROT_EXEC)) {
        call(__NR_munmap, (long)flags, (long)size, 0);
        return NULL;
    }
    copy_pages(sites, count, base);
    int is_traced = are_unchanged(sites, count, base);
    for (size_t i = 0; is_traced && i < count; i++) {
        uint8_t *entry = (uint8_t *)(base + sites[i].address);
        int32_t distance = (int32_t)(stubs + sites[i].stub - (entry + JUMP));
        entry[0] = 0xe9;
        __builtin_memcpy(entry + 1, &distance, sizeof distance);
    }
    call(__NR_mprotect, (long)first, length, PROT_READ | PROT_EXEC);
    flags[0] = (uint8_t)is_traced;
    return is_traced ? flags : NULL;
}

static int is_file_of(const struct image *image, const struct link_map *object) {
    struct stat file;
    file.st_ino = 0;
    const char *name = *object->l_name ? object->l_name : "/proc/self/exe";
    return !call(__NR_stat, (long)name, (long)&file, 0) && file.st_dev == image->device &&
           file.st_ino == image->inode && (uint64_t)file.st_size == image->size &&
           (uint64_t)file.st_mtim.tv_sec == image->seconds &&
           (uint64_t)file.st_mtim.tv_nsec == image->nanoseconds;
}

static void trace(const uint8_t *plan, const struct link_map *object, struct seen *note) {
    const struct image *images = (const void *)(plan + sizeof(uint64_t));
    uint8_t *earlier = note->header;
    note->base = object->l_addr;
    note->dynamic = object->l_ld;
    note->first_site = note->header = NULL;
    for (uint64_t number = 0; number < *(const uint64_t *)plan; number++) {
        const struct image *image = &images[number];
        if (object->l_addr + image->dynamic != (uintptr_t)object->l_ld || !is_file_of(image, object))
            continue;
        note->header = is_debugged() ? NULL : patch(plan, image, number, object->l_addr);
        if (note->header) {
            const struct site *first = (const void *)(plan + image->sites.offset);
            note->first_site = (const uint8_t *)(object->l_addr + first->address);
            copy(note->patched, note->first_site, JUMP);
        }
        break;
    }
    /* A library that was loaded again now runs untraced, so its first trace is not whole. */
    if (earlier && !note->header) earlier[1] = 1;
}

/* The note for an object that has yet to be dealt with; NULL for any other. */
static struct seen *note_for(const struct link_map *object) {
    for (struct seen *note = seen; note < seen + seen_count; note++)
        if (note->base == object->l_addr && note->dynamic == object->l_ld)
            return note->first_site && !same(note->first_site, note->patched, JUMP) ? note : NULL;
    return seen_count < MOST_OBJECTS ? &seen[seen_count++] : NULL;
}

/* Finds our own folder. Returns 0 under valgrind, which has translated some code already. */
static int find_folder(void) {
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        if (after(object->l_name, "vgpreload")) return 0;
        if (object->l_ld != _DYNAMIC) continue;
        for (size_t i = 0; object->l_name[i] && i < LONGEST_PATH - 64; i++)
            if ((path[i] = object->l_name[i]) == '/') folder_length = i + 1;
    }
    return folder_length != 0;
}

static const uint8_t *open_plan(long *size) {
    if (!find_folder()) return NULL;
    copy(path + folder_length, "plan", sizeof "plan");
    long file = call(__NR_open, (long)path, O_RDONLY | O_CLOEXEC, 0);
    if (file < 0) return NULL;
    *size = call(__NR_lseek, file, 0, 2 /* SEEK_END */);
    const uint8_t *plan = map(0, (size_t)*size, PROT_READ, MAP_PRIVATE, file);
    call(__NR_close, file, 0, 0);
    return plan;
}

static void trace_new_objects(int only_program) {
    const uint8_t *plan = NULL;
    long size = 0;
    static const uint64_t empty_plan = 0;
    if (!&_r_debug) return;
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        struct seen *note = note_for(object);
        if (note) {
            if (!plan) plan = open_plan(&size);
            if (!plan) plan = (const uint8_t *)&empty_plan;
            trace(plan, object, note);
        }
        if (only_program) break;
    }
    if (plan && plan != (const uint8_t *)&empty_plan) call(__NR_munmap, (long)plan, size, 0);
}

/* The start files of every library call this before its constructors, if anything defines it. So it
 * tells of each library that is loaded, at the start or by `dlopen`. */
__attribute__((visibility("default"))) void __gmon_start__(void) { trace_new_objects(0); }

/* Some linkers leave that call out of a program. */
__attribute__((constructor)) static void start(void) { trace_new_objects(1); }
