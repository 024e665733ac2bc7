// <string.h> and <strings.h>. Nothing reads a byte beyond those that it must.
#include "library.h"

// Returns the length of the prefix whose characters are all in set, or all outside it.
static size_t span(const char *text, const char *set, bool inside) {
  size_t length = 0, set_size = strlen(set);
  while (text[length] && (memchr(set, text[length], set_size) != nullptr) == inside) length++;
  return length;
}

extern "C" {

void *memcpy(void *to, const void *from, size_t size) {
  copy_bytes(to, from, size);
  return to;
}

void *mempcpy(void *to, const void *from, size_t size) { return (char *)memcpy(to, from, size) + size; }

void *memmove(void *to, const void *from, size_t size) {
  size_t ahead = (size_t)to - (size_t)from;
  if (ahead >= size && -ahead >= size) return memcpy(to, from, size);
  if (ahead >= size)
    for (size_t i = 0; i < size; i++) ((char *)to)[i] = ((const char *)from)[i];
  else
    for (size_t i = size; i > 0; i--) ((char *)to)[i - 1] = ((const char *)from)[i - 1];
  return to;
}

void *memset(void *to, int c, size_t size) {
  for (size_t i = 0; i < size; i++) ((char *)to)[i] = c;
  return to;
}

int memcmp(const void *a, const void *b, size_t size) {
  for (size_t i = 0; i < size; i++) {
    int difference = ((const u8 *)a)[i] - ((const u8 *)b)[i];
    if (difference) return difference;
  }
  return 0;
}

void *memchr(const void *bytes, int c, size_t size) {
  for (size_t i = 0; i < size; i++)
    if (((const u8 *)bytes)[i] == (u8)c) return (u8 *)bytes + i;
  return nullptr;
}

void *memrchr(const void *bytes, int c, size_t size) {
  for (size_t i = size; i > 0; i--)
    if (((const u8 *)bytes)[i - 1] == (u8)c) return (u8 *)bytes + i - 1;
  return nullptr;
}

void *rawmemchr(const void *bytes, int c) { return memchr(bytes, c, -1); }

void *memccpy(void *to, const void *from, int c, size_t size) {
  const char *last = (const char *)memchr(from, c, size);
  void *end = mempcpy(to, from, last ? last + 1 - (const char *)from : size);
  return last ? end : nullptr;
}

void *memmem(const void *bytes, size_t size, const void *part, size_t part_size) {
  for (size_t i = 0; i + part_size <= size; i++)
    if (memcmp((const char *)bytes + i, part, part_size) == 0) return (char *)bytes + i;
  return nullptr;
}

int bcmp(const void *a, const void *b, size_t size) { return memcmp(a, b, size); }
void bcopy(const void *from, void *to, size_t size) { memmove(to, from, size); }
void bzero(void *to, size_t size) { memset(to, 0, size); }
void explicit_bzero(void *to, size_t size) { memset(to, 0, size); }
void *memset_explicit(void *to, int c, size_t size) { return memset(to, c, size); }

size_t strnlen(const char *text, size_t limit) {
  size_t length = 0;
  while (length < limit && text[length]) length++;
  return length;
}

size_t strlen(const char *text) {
  size_t length = 0;
  while (text[length]) length++;
  return length;
}

char *stpcpy(char *to, const char *from) { return (char *)mempcpy(to, from, strlen(from) + 1) - 1; }
char *strcpy(char *to, const char *from) { return (char *)memcpy(to, from, strlen(from) + 1); }

char *stpncpy(char *to, const char *from, size_t size) {
  size_t length = strnlen(from, size);
  return (char *)memset(mempcpy(to, from, length), 0, size - length);
}

char *strncpy(char *to, const char *from, size_t size) {
  stpncpy(to, from, size);
  return to;
}

char *strncat(char *to, const char *from, size_t limit) {
  char *end = (char *)mempcpy(to + strlen(to), from, strnlen(from, limit));
  *end = 0;
  return to;
}

char *strcat(char *to, const char *from) { return strncat(to, from, -1); }

size_t strlcpy(char *to, const char *from, size_t size) {
  size_t length = strlen(from);
  if (size == 0) return length;
  char *end = (char *)mempcpy(to, from, min(length, size - 1));
  *end = 0;
  return length;
}

size_t strlcat(char *to, const char *from, size_t size) {
  size_t length = strnlen(to, size);
  return length + strlcpy(to + length, from, size - length);
}

char *strndup(const char *text, size_t limit) {
  size_t length = strnlen(text, limit);
  char *copy = (char *)malloc(length + 1);
  if (!copy) return nullptr;
  copy[length] = 0;
  return (char *)memcpy(copy, text, length);
}

char *strdup(const char *text) { return strndup(text, -1); }
char *__strdup(const char *text) { return strdup(text); }
char *__strndup(const char *text, size_t limit) { return strndup(text, limit); }

int strncmp(const char *a, const char *b, size_t limit) {
  for (size_t i = 0; i < limit; i++)
    if (a[i] != b[i] || !a[i]) return (u8)a[i] - (u8)b[i];
  return 0;
}

int strncasecmp(const char *a, const char *b, size_t limit) {
  for (size_t i = 0; i < limit; i++) {
    int difference = to_lower((u8)a[i]) - to_lower((u8)b[i]);
    if (difference || !a[i]) return difference;
  }
  return 0;
}

int strcmp(const char *a, const char *b) { return strncmp(a, b, -1); }
int strcasecmp(const char *a, const char *b) { return strncasecmp(a, b, -1); }
int strcoll(const char *a, const char *b) { return strcmp(a, b); }
size_t strxfrm(char *to, const char *from, size_t size) { return strlcpy(to, from, size); }

char *strchrnul(const char *text, int c) {
  while (*text && *text != (char)c) text++;
  return (char *)text;
}

char *strchr(const char *text, int c) {
  char *found = strchrnul(text, c);
  return *found == (char)c ? found : nullptr;
}

char *strrchr(const char *text, int c) { return (char *)memrchr(text, c, strlen(text) + 1); }
char *index(const char *text, int c) { return strchr(text, c); }
char *rindex(const char *text, int c) { return strrchr(text, c); }

char *strstr(const char *text, const char *part) {
  for (size_t length = strlen(part); strncmp(text, part, length) != 0; text++)
    if (!*text) return nullptr;
  return (char *)text;
}

char *strcasestr(const char *text, const char *part) {
  for (size_t length = strlen(part); strncasecmp(text, part, length) != 0; text++)
    if (!*text) return nullptr;
  return (char *)text;
}

size_t strspn(const char *text, const char *set) { return span(text, set, true); }
size_t strcspn(const char *text, const char *set) { return span(text, set, false); }

char *strpbrk(const char *text, const char *set) {
  text += strcspn(text, set);
  return *text ? (char *)text : nullptr;
}

char *strsep(char **rest, const char *separators) {
  char *token = *rest;
  if (!token) return nullptr;
  char *end = strpbrk(token, separators);
  if (end) *end = 0;
  *rest = end ? end + 1 : nullptr;
  return token;
}

char *strtok_r(char *text, const char *separators, char **rest) {
  if (!text) text = *rest;
  char *token = text + strspn(text, separators);
  char *end = token + strcspn(token, separators);
  *rest = *end ? end + 1 : end;
  if (end == token) return nullptr;
  if (*end) *end = 0;
  return token;
}

char *__strtok_r(char *text, const char *separators, char **rest) { return strtok_r(text, separators, rest); }

char *strtok(char *text, const char *separators) {
  static char *rest;
  return strtok_r(text, separators, &rest);
}

int ffsl(long x) { return x ? __builtin_ctzl(x) + 1 : 0; }
int ffsll(long x) { return ffsl(x); }
int ffs(int x) { return ffsl(x); }

// _FORTIFY_SOURCE passes the room at the destination too.
#define CHECKED(Result, name, params, args, needed) \
  Result __##name##_chk params {                    \
    if (needed > room) __chk_fail();                \
    return name args;                               \
  }
CHECKED(void *, memcpy, (void *to, const void *from, size_t size, size_t room), (to, from, size), size)
CHECKED(void *, mempcpy, (void *to, const void *from, size_t size, size_t room), (to, from, size), size)
CHECKED(void *, memmove, (void *to, const void *from, size_t size, size_t room), (to, from, size), size)
CHECKED(void *, memset, (void *to, int c, size_t size, size_t room), (to, c, size), size)
CHECKED(void, explicit_bzero, (void *to, size_t size, size_t room), (to, size), size)
CHECKED(char *, strcpy, (char *to, const char *from, size_t room), (to, from), strlen(from) + 1)
CHECKED(char *, stpcpy, (char *to, const char *from, size_t room), (to, from), strlen(from) + 1)
CHECKED(char *, strncpy, (char *to, const char *from, size_t size, size_t room), (to, from, size), size)
CHECKED(char *, stpncpy, (char *to, const char *from, size_t size, size_t room), (to, from, size), size)
CHECKED(size_t, strlcpy, (char *to, const char *from, size_t size, size_t room), (to, from, size), size)
CHECKED(size_t, strlcat, (char *to, const char *from, size_t size, size_t room), (to, from, size), size)
CHECKED(char *, strcat, (char *to, const char *from, size_t room), (to, from), strlen(to) + strlen(from) + 1)
CHECKED(char *, strncat, (char *to, const char *from, size_t limit, size_t room), (to, from, limit), strlen(to) + strnlen(from, limit) + 1)
}
