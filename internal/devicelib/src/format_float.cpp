// printf's conversions of doubles. The digits are exact, with ties to even.
#include "format.h"
#include "natural.h"

namespace zeoffload {
namespace {

constexpr int fraction_bits = 52, bias = 1023;
constexpr u64 leading_one = 1UL << fraction_bits;

// The decimal expansion of a double: 0.digits times 10 to the point.
class Decimal {
  char room[774]; // the longest has 767 digits, and they come nine at a time
  char *digits;

public:
  long count, point;

  // A power of 2 below 1 is the opposite power of 5 with the point moved.
  Decimal(u64 significand, int exponent) {
    Natural n(significand);
    n.multiply_by_power(2, exponent);
    n.multiply_by_power(5, -exponent);
    digits = room + sizeof room;
    for (char *group = digits; !n.is_zero(); group -= 9) {
      memset(group - 9, '0', 9);
      digits = write_digits(group, n.divide(1000000000), 10, false);
    }
    count = room + sizeof room - digits;
    point = count ? count + min(exponent, 0) : 1;
    while (count > 0 && digits[count - 1] == '0') count--;
  }

  // Keeps that many leading digits. The last digit is never 0.
  NOINLINE void round(long keep) {
    if (keep >= count) return;
    bool up = false;
    if (keep >= 0) {
      bool tie = digits[keep] == '5' && keep == count - 1;
      up = tie ? keep > 0 && digits[keep - 1] % 2 : digits[keep] >= '5';
    }
    count = max(keep, 0L);
    while (count > 0 && digits[count - 1] == (up ? '9' : '0')) count--;
    if (!up) return;
    if (count > 0) {
      digits[count - 1]++;
      return;
    }
    digits[0] = '1';
    count = 1;
    point++;
  }

  // Writes length digits from number first on. There are zeros on both sides of the expansion.
  NOINLINE void write(Output &out, long first, long length) const {
    long zeros = min(max(-first, 0L), length);
    long own = max(min(count - max(first, 0L), length - zeros), 0L);
    out.repeat('0', zeros);
    if (own) out.put(digits + max(first, 0L), own);
    out.repeat('0', length - zeros - own);
  }
};

// The end of a number, such as e+05.
class Exponent {
  char room[8];

public:
  char *text = room + sizeof room;

  long length() const { return room + sizeof room - text; }

  NOINLINE void set(char letter, int value, int least_digits) {
    memset(room, '0', sizeof room);
    char *end = room + sizeof room;
    text = min(write_digits(end, value < 0 ? -value : value, 10, false), end - least_digits) - 2;
    text[0] = letter;
    text[1] = value < 0 ? '-' : '+';
  }
};

void format_decimal(Output &out, const Conversion &c, const char *sign, u64 significand, int power) {
  Decimal d(significand, power);
  char style = to_lower(c.letter);
  long precision = c.precision < 0 ? 6 : c.precision;
  if (style == 'g') {
    long significant = max(precision, 1L);
    d.round(significant);
    style = d.point > significant || d.point < -3 ? 'e' : 'f';
    precision = max((c.alternate ? significant : d.count) - (style == 'e' ? 1 : d.point), 0L);
  } else {
    d.round(precision + (style == 'e' ? 1 : d.point));
  }
  Exponent exponent;
  if (style == 'e') exponent.set(is_upper(c.letter) ? 'E' : 'e', d.point - 1, 2);
  long point = style == 'e' ? 1 : d.point, whole = max(point, 1L);
  bool dot = precision > 0 || c.alternate;

  long padding = c.begin(out, sign, "", whole + dot + precision + exponent.length());
  d.write(out, point - whole, whole);
  out.repeat('.', dot);
  d.write(out, point, precision);
  out.put(exponent.text, exponent.length());
  c.end(out, padding);
}

void format_hexadecimal(Output &out, const Conversion &c, const char *sign, u64 significand, int power) {
  long places = fraction_bits / 4;
  if (c.precision < 0) {
    for (; places > 0 && significand % 16 == 0; places--) significand /= 16;
  } else if (c.precision < places) {
    int dropped = 4 * (places - c.precision);
    u64 odd = significand >> dropped & 1;
    significand = (significand + (1UL << (dropped - 1)) - 1 + odd) >> dropped;
    places = c.precision;
  }
  bool capitals = is_upper(c.letter), dot = places > 0 || c.alternate;
  char digits[1 + fraction_bits / 4];
  memset(digits, '0', sizeof digits);
  write_digits(digits + 1 + places, significand, 16, capitals);
  Exponent exponent;
  exponent.set(capitals ? 'P' : 'p', power, 1);

  long padding = c.begin(out, sign, capitals ? "0X" : "0x", 1 + dot + max(places, c.precision) + exponent.length());
  out.put(digits, 1);
  out.repeat('.', dot);
  out.put(digits + 1, places);
  out.repeat('0', c.precision - places);
  out.put(exponent.text, exponent.length());
  c.end(out, padding);
}

void format_special(Output &out, Conversion &c, const char *sign, bool nan) {
  c.zeros = false;
  long padding = c.begin(out, sign, "", 3);
  out.put(is_upper(c.letter) ? (nan ? "NAN" : "INF") : (nan ? "nan" : "inf"), 3);
  c.end(out, padding);
}

} // namespace

NOINLINE void format_float(Output &out, Conversion &c, u64 bits) {
  const char *sign = c.sign(bits >> 63);
  int field = bits >> fraction_bits & (2 * bias + 1);
  u64 fraction = bits % leading_one, significand = field ? leading_one + fraction : fraction;
  int power = significand ? max(field, 1) - bias : 0;
  if (field == 2 * bias + 1) format_special(out, c, sign, fraction != 0);
  else if (to_lower(c.letter) == 'a') format_hexadecimal(out, c, sign, significand, power);
  else format_decimal(out, c, sign, significand, power - fraction_bits);
}

} // namespace zeoffload
