// The links of std::list: a ring of nodes, one of which is the list's header.
#include "library.h"

namespace std::__detail {

struct _List_node_base {
  _List_node_base *next, *previous;

  void _M_hook(_List_node_base *position);
  void _M_unhook();
  void _M_transfer(_List_node_base *first, _List_node_base *last);
  void _M_reverse();
  static void swap(_List_node_base &a, _List_node_base &b);
};

using Node = _List_node_base;

static void join(Node *first, Node *second) {
  first->next = second;
  second->previous = first;
}

// Puts this node before position.
void Node::_M_hook(Node *position) {
  join(position->previous, this);
  join(this, position);
}

void Node::_M_unhook() { join(previous, next); }

// Moves the nodes from first up to last before this one.
void Node::_M_transfer(Node *first, Node *last) {
  if (this == last) return;
  Node *final = last->previous;
  join(first->previous, last);
  join(previous, first);
  join(final, this);
}

void Node::_M_reverse() {
  Node *node = this;
  do {
    exchange(node->next, node->previous);
    node = node->previous;
  } while (node != this);
}

// Closes the ring round a header that has taken the links of another.
static void adopt(Node *header, Node *former) {
  if (header->next == former) {
    join(header, header);
    return;
  }
  join(header, header->next);
  join(header->previous, header);
}

void Node::swap(Node &a, Node &b) {
  exchange(a.next, b.next);
  exchange(a.previous, b.previous);
  adopt(&a, &b);
  adopt(&b, &a);
}

} // namespace std::__detail
