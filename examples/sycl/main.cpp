// The last layer of a classifier in SYCL: a softmax over each row of scores, and then the mean loss.
// It checks both against the host's arithmetic. Run it with: make run-sycl
#include <sycl/sycl.hpp>

#include <cmath>
#include <cstdio>
#include <vector>

constexpr size_t rows = 64, classes = 1000, group_size = 128;

// Sums a value over a work-group: within each sub-group, and then across them through local memory.
static float group_sum(sycl::nd_item<1> item, float value, const sycl::local_accessor<float> &partial) {
  sycl::sub_group lanes = item.get_sub_group();
  value = sycl::reduce_over_group(lanes, value, sycl::plus<>());
  if (lanes.leader()) partial[lanes.get_group_linear_id()] = value;
  sycl::group_barrier(item.get_group());
  float sum = 0;
  for (size_t i = 0; i < lanes.get_group_linear_range(); i++) sum += partial[i];
  return sum;
}

// Turns scores into probabilities, with one work-group for each row.
static void softmax(sycl::queue &queue, float *scores) {
  queue.submit([&](sycl::handler &handler) {
    sycl::local_accessor<float> partial(group_size, handler);
    handler.parallel_for<class Softmax>(sycl::nd_range<1>(rows * group_size, group_size), [=](sycl::nd_item<1> item) {
      float *row = scores + item.get_group(0) * classes;
      float largest = sycl::joint_reduce(item.get_group(), row, row + classes, sycl::maximum<>());
      float sum = 0;
      for (size_t i = item.get_local_id(0); i < classes; i += group_size) sum += sycl::exp(row[i] - largest);
      sum = group_sum(item, sum, partial);
      for (size_t i = item.get_local_id(0); i < classes; i += group_size) row[i] = sycl::exp(row[i] - largest) / sum;
    });
  });
}

// Returns the mean cross-entropy, if the right class of row r is r.
static float loss(sycl::queue &queue, const float *probabilities) {
  float sum = 0;
  {
    sycl::buffer<float> result(&sum, 1);
    queue.submit([&](sycl::handler &handler) {
      handler.parallel_for<class Loss>(sycl::range<1>(rows), sycl::reduction(result, handler, sycl::plus<>()),
                                       [=](sycl::id<1> r, auto &total) { total += -sycl::log(probabilities[r * classes + r]); });
    });
  }
  return sum / rows;
}

int main() {
  std::vector<float> scores(rows * classes), got(rows * classes);
  for (size_t i = 0; i < scores.size(); i++) scores[i] = i * 37 % 101 / 10.0f;

  sycl::queue queue(sycl::gpu_selector_v, sycl::property::queue::in_order());
  float *on_device = sycl::malloc_device<float>(scores.size(), queue);
  queue.copy(scores.data(), on_device, scores.size());
  softmax(queue, on_device);
  float got_loss = loss(queue, on_device);
  queue.copy(on_device, got.data(), got.size()).wait_and_throw();
  sycl::free(on_device, queue);

  auto is_close = [](double a, double b) { return std::abs(a - b) <= 1e-4 * b; };
  size_t right = 0;
  double want_loss = 0;
  for (size_t r = 0; r < rows; r++) {
    double sum = 0;
    for (size_t i = r * classes; i < (r + 1) * classes; i++) sum += std::exp(double(scores[i]));
    for (size_t i = r * classes; i < (r + 1) * classes; i++) right += is_close(got[i], std::exp(double(scores[i])) / sum);
    want_loss += (std::log(sum) - scores[r * classes + r]) / rows;
  }
  printf("%zu of %zu probabilities are right\n", right, got.size());
  printf("the loss is %.3f, and the host's is %.3f\n", got_loss, want_loss);
  return right == got.size() && is_close(got_loss, want_loss) ? 0 : 1;
}
