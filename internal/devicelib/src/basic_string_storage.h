// The members of basic_string that own its memory. Capacities grow as libstdc++'s do.

Char *_M_data() const { return text; }
void _M_data(Char *p) { text = p; }
Char *_M_local_data() { return local; }
const Char *_M_local_data() const { return local; }
bool _M_is_local() const { return text == local; }
void _M_length(size_t n) { count = n; }
void _M_capacity(size_t n) { allocated = n; }
size_t capacity() const { return _M_is_local() ? local_capacity : allocated; }
size_t max_size() const { return __LONG_MAX__ - 1; }

void _M_set_length(size_t n) {
  count = n;
  text[n] = 0;
}

static void _S_copy(Char *to, const Char *from, size_t n) { copy_bytes(to, from, n); }
static void _S_move(Char *to, const Char *from, size_t n) { memmove(to, from, n); }
static void _S_assign(Char *to, size_t n, Char c) { memset(to, c, n); }
static void _S_copy_chars(Char *to, Char *first, Char *last) { _S_copy(to, first, last - first); }
static void _S_copy_chars(Char *to, const Char *first, const Char *last) { _S_copy(to, first, last - first); }
static void _S_copy_chars(Char *to, Iterator first, Iterator last) { _S_copy_chars(to, first.at, last.at); }
static void _S_copy_chars(Char *to, Position first, Position last) { _S_copy_chars(to, first.at, last.at); }

static Char *_S_allocate(Allocator &, size_t n) { return (Char *)operator new(n); }
void _M_destroy(size_t) { operator delete(text); }

void _M_dispose() {
  if (!_M_is_local()) _M_destroy(allocated);
}

// Allocates room for n characters, or for twice the former capacity if that is a growth and more.
NOINLINE Char *_M_create(size_t &n, size_t former) {
  if (n > max_size()) __throw_length_error("basic_string::_M_create");
  if (n > former) n = max(n, min(2 * former, max_size()));
  return _S_allocate(_M_get_allocator(), n + 1);
}

void _M_check_length(size_t removed, size_t added, const char *caller) const {
  if (added > max_size() - (count - removed)) __throw_length_error(caller);
}

// Moves to a larger block, in which added characters take the place of removed
// ones. They come from s, unless that is null. The caller sets the length.
NOINLINE void _M_mutate(size_t at, size_t removed, const Char *s, size_t added) {
  size_t room = count - removed + added;
  Char *block = _M_create(room, capacity());
  _S_copy(block, text, at);
  if (s) _S_copy(block + at, s, added);
  _S_copy(block + at + added, text + at + removed, count - at - removed);
  move_to(block, room);
}

void reserve(size_t n) {
  if (n > capacity()) reallocate(n, capacity());
}

// Gives back the spare room.
void reserve() {
  if (_M_is_local() || count == allocated) return;
  if (count > local_capacity) {
    reallocate(count, 0);
    return;
  }
  Char *block = text;
  _S_copy(local, block, count + 1);
  text = local;
  operator delete(block);
}

void shrink_to_fit() { reserve(); }

void _M_construct(size_t n, Char c) {
  start(n);
  _S_assign(text, n, c);
}

void _M_construct_aux_2(size_t n, Char c) { _M_construct(n, c); }

void swap(String &other) {
  if (this == &other) return;
  String held(static_cast<String &&>(other));
  other.take(*this);
  take(held);
}

private:
HELPER void move_to(Char *block, size_t room) {
  _M_dispose();
  text = block;
  allocated = room;
}

HELPER void reallocate(size_t room, size_t former) {
  Char *block = _M_create(room, former);
  _S_copy(block, text, count + 1);
  move_to(block, room);
}

// These three begin the life of a string that owns no block.
HELPER void start(size_t n) {
  text = local;
  if (n > local_capacity) {
    size_t room = n;
    move_to(_M_create(room, 0), n);
  }
  _M_set_length(n);
}

HELPER NOINLINE void construct(const Char *s, size_t n) {
  start(n);
  _S_copy(text, s, n);
}

HELPER NOINLINE void take(String &s) {
  count = s.count;
  if (s._M_is_local()) {
    text = local;
    _S_copy(local, s.local, count + 1);
  } else {
    text = s.text;
    allocated = s.allocated;
  }
  s.text = s.local;
  s._M_set_length(0);
}

public:
