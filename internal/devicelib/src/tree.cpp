// The red-black tree under std::map and std::set, after Cormen, Leiserson,
// Rivest and Stein. The header is a red node that stands for end(). It and the
// root are each other's parents, and its children are the first and last nodes.
#include "library.h"

namespace std {

struct _Rb_tree_node_base {
  enum Colour : int { red, black } colour;
  _Rb_tree_node_base *parent, *child[2];
};

using Node = _Rb_tree_node_base;

// A side is 0 or 1, so that each case and its mirror image are written once.
constexpr int left = 0, right = 1;

static bool is_red(const Node *node) { return node && node->colour == Node::red; }
static bool is_header(const Node *node) { return is_red(node) && (!node->parent || node->parent->parent == node); }

static Node *outermost(Node *node, int side) {
  while (node->child[side]) node = node->child[side];
  return node;
}

// Returns the next node towards a side. The header is beyond both ends.
static Node *neighbour(const Node *node, int side) {
  if (node->child[side]) return outermost(node->child[side], 1 - side);
  while (node->parent->parent != node && node == node->parent->child[side]) node = node->parent;
  return node->parent;
}

// Hangs successor, which may be null, where node hangs.
static void replace(Node *node, Node *successor, Node &header) {
  Node *parent = node->parent;
  if (parent == &header) header.parent = successor;
  else parent->child[node == parent->child[right]] = successor;
  if (successor) successor->parent = parent;
}

static void attach(Node *parent, int side, Node *child) {
  parent->child[side] = child;
  if (child) child->parent = parent;
}

// Moves node down to a side, and its other child up.
NOINLINE static void rotate(Node *node, int side, Node &header) {
  Node *riser = node->child[1 - side];
  replace(node, riser, header);
  attach(node, 1 - side, riser->child[side]);
  attach(riser, side, node);
}

Node *_Rb_tree_increment(Node *node) { return neighbour(node, right); }
Node *_Rb_tree_decrement(Node *node) { return is_header(node) ? node->child[right] : neighbour(node, left); }
const Node *_Rb_tree_increment(const Node *node) { return _Rb_tree_increment(const_cast<Node *>(node)); }
const Node *_Rb_tree_decrement(const Node *node) { return _Rb_tree_decrement(const_cast<Node *>(node)); }

// Restores the colours' rules, where the red node may have a red parent.
static void balance_after_insertion(Node *node, Node &header) {
  while (node != header.parent && is_red(node->parent)) {
    Node *parent = node->parent, *grandparent = parent->parent;
    int side = parent == grandparent->child[right];
    Node *uncle = grandparent->child[1 - side];
    grandparent->colour = Node::red;
    if (is_red(uncle)) {
      parent->colour = Node::black;
      uncle->colour = Node::black;
      node = grandparent;
      continue;
    }
    if (node == parent->child[1 - side]) {
      rotate(parent, side, header);
      parent = node;
    }
    parent->colour = Node::black;
    rotate(grandparent, 1 - side, header);
    break;
  }
  header.parent->colour = Node::black;
}

void _Rb_tree_insert_and_rebalance(bool on_left, Node *node, Node *parent, Node &header) {
  node->colour = Node::red;
  node->parent = parent;
  node->child[left] = nullptr;
  node->child[right] = nullptr;
  if (parent == &header) {
    header.parent = node;
    header.child[left] = node;
    header.child[right] = node;
  } else {
    int side = on_left ? left : right;
    parent->child[side] = node;
    if (header.child[side] == parent) header.child[side] = node;
  }
  balance_after_insertion(node, header);
}

// Restores them where the paths through node, which may be null, lack a black node.
static void balance_after_removal(Node *node, Node *parent, Node &header) {
  while (node != header.parent && !is_red(node)) {
    int side = node == parent->child[left] ? left : right, far = 1 - side;
    if (is_red(parent->child[far])) {
      parent->child[far]->colour = Node::black;
      parent->colour = Node::red;
      rotate(parent, side, header);
    }
    Node *sibling = parent->child[far];
    if (!is_red(sibling->child[left]) && !is_red(sibling->child[right])) {
      sibling->colour = Node::red;
      node = parent;
      parent = node->parent;
      continue;
    }
    if (!is_red(sibling->child[far])) {
      rotate(sibling, far, header);
      sibling = sibling->parent;
    }
    sibling->colour = parent->colour;
    sibling->child[far]->colour = Node::black;
    parent->colour = Node::black;
    rotate(parent, side, header);
    return;
  }
  if (node) node->colour = Node::black;
}

// Unlinks node and returns it.
Node *_Rb_tree_rebalance_for_erase(Node *node, Node &header) {
  for (int side = left; side <= right; side++)
    if (header.child[side] == node) header.child[side] = neighbour(node, 1 - side);

  // A node with two children gives its place and colour to the next, which leaves its own.
  Node *leaver = node->child[left] && node->child[right] ? outermost(node->child[right], left) : node;
  Node *orphan = leaver->child[left] ? leaver->child[left] : leaver->child[right];
  Node *parent = leaver->parent;
  bool lost_black = !is_red(leaver);
  replace(leaver, orphan, header);
  if (leaver != node) {
    replace(node, leaver, header);
    attach(leaver, left, node->child[left]);
    attach(leaver, right, node->child[right]);
    leaver->colour = node->colour;
    if (parent == node) parent = leaver;
  }
  if (lost_black) balance_after_removal(orphan, parent, header);
  return node;
}

// Counts the black nodes from node up to root.
u32 _Rb_tree_black_count(const Node *node, const Node *root) {
  u32 count = 0;
  for (; node; node = node == root ? nullptr : node->parent) count += !is_red(node);
  return count;
}

} // namespace std
