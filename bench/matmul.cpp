// matmul beside oneDNN, whose weights are always prepacked. The times are per element of the
// result.
#include "compare.hpp"

#include <cmath>
#include <cstring>
#include <dlfcn.h>
#include <memory>
#include <oneapi/dnnl/dnnl.hpp>

namespace
{
using dnnl::memory;
using tag = memory::format_tag;

struct Shape {
    size_t rows, columns, depth;
};

enum class Form { packed, plain, transposed };

// On one thread, and with no better instructions than Riffle has been allowed.
dnnl::engine start_peer()
{
    if (void *set_threads = dlsym(RTLD_DEFAULT, "omp_set_num_threads"))
        reinterpret_cast<void (*)(int)>(set_threads)(1);
    if (riffle_device_describe(riffle_device_at(0))->driver == std::string("avx2") &&
        !std::getenv("ONEDNN_MAX_CPU_ISA"))
        dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx2_vnni);
    return {dnnl::engine::kind::cpu, 0};
}

template <class T> memory::desc describe(size_t rows, size_t columns, tag format)
{
    return {{memory::dim(rows), memory::dim(columns)},
            std::is_same_v<T, float> ? memory::data_type::f32
            : std::is_signed_v<T>    ? memory::data_type::s8
                                     : memory::data_type::u8,
            format};
}

dnnl::matmul::primitive_desc plan_peer(const dnnl::engine &engine, const memory::desc &a,
                                       const memory::desc &b, const memory::desc &out, bool scaled)
{
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
#if DNNL_VERSION_MAJOR >= 3
    if (scaled) attributes.set_scales_mask(DNNL_ARG_SRC, 0);
    if (scaled) attributes.set_scales_mask(DNNL_ARG_WEIGHTS, 2);
    return {engine, a, b, out, attributes};
#else // Only for the linter, which sees the distribution's headers.
    (void)scaled;
    return {dnnl::matmul::desc(a, b, out), attributes, engine};
#endif
}

// Aligned as each library's own allocator would.
template <class T> struct Matrix {
    Array<T> storage;
    T *data;
    riffle_view view;

    Matrix(size_t rows, size_t columns) : storage(random_array<T>(rows * columns + 64))
    {
        data = storage.data() + -reinterpret_cast<uintptr_t>(storage.data()) % 64 / sizeof(T);
        const size_t shape[] = {rows, columns};
        view = riffle_view_nd(RIFFLE_TYPE_OF(data), data, 2, shape);
    }
};

// Integers have one scale for a, one for each column of b, and a result of floats.
template <class A> struct Product {
    static constexpr bool integers = std::is_integral_v<A>;
    using B = std::conditional_t<integers, int8_t, float>;

    Shape shape;
    riffle_matmul_options options = {};
    Matrix<A> a;
    Matrix<B> b;
    Matrix<float> ours, theirs;
    Array<float> a_scale = {0.5F}, b_scales;
    riffle_quantization of_a = {}, of_b = {};
    std::unique_ptr<riffle_packed_matrix, void (*)(riffle_packed_matrix *)> packed = {
        nullptr, riffle_packed_matrix_destroy};

    Product(Shape size, Form form)
        : shape(size), a(size.rows, size.depth),
          b(form == Form::transposed ? Matrix<B>(size.columns, size.depth)
                                     : Matrix<B>(size.depth, size.columns)),
          ours(size.rows, size.columns), theirs(size.rows, size.columns)
    {
        options.transpose_b = form == Form::transposed;
        if constexpr (integers) {
            // Seven bits, since without VNNI the peer saturates on more.
            for (B &weight : b.storage)
                weight /= 2;
            for (size_t column = 0; column < shape.columns; column++)
                b_scales.push_back(1 + float(column % 7));
            of_a = {RIFFLE_PER_TENSOR, view(a_scale), {}};
            of_b = {options.transpose_b ? 0 : 1, view(b_scales), {}};
            a.view.quantization = &of_a;
            b.view.quantization = &of_b;
        }
        riffle_packed_matrix *made = nullptr;
        if (form == Form::packed) require(riffle_matmul_pack(nullptr, b.view, &options, &made));
        packed.reset(made);
    }

    void run(const Matrix<float> &out) const
    {
        require(packed ? riffle_matmul_packed(nullptr, a.view, packed.get(), out.view, &options)
                       : riffle_matmul(nullptr, a.view, b.view, out.view, &options));
    }

    Job peer()
    {
        static const dnnl::engine engine = start_peer();
        dnnl::stream stream(engine);
        auto a_layout = describe<A>(shape.rows, shape.depth, tag::ab);
        auto plan = plan_peer(engine, a_layout, describe<B>(shape.depth, shape.columns, tag::any),
                              describe<float>(shape.rows, shape.columns, tag::ab), integers);
        memory given(
            describe<B>(shape.depth, shape.columns, options.transpose_b ? tag::ba : tag::ab),
            engine, b.data);
        auto room = std::make_shared<Matrix<char>>(1, plan.weights_desc().get_size());
        memory weights(plan.weights_desc(), engine, room->data);
        dnnl::reorder(given, weights).execute(stream, given, weights);
        std::vector<std::pair<int, memory>> arrays = {
            {DNNL_ARG_SRC, {a_layout, engine, a.data}},
            {DNNL_ARG_WEIGHTS, weights},
            {DNNL_ARG_DST, {plan.dst_desc(), engine, theirs.data}},
            {DNNL_ARG_SCRATCHPAD, {plan.scratchpad_desc(), engine}}};
#if DNNL_VERSION_MAJOR >= 3
        for (auto [argument, scales] :
             {std::pair(DNNL_ARG_SRC, &a_scale), std::pair(DNNL_ARG_WEIGHTS, &b_scales)})
            if (integers)
                arrays.emplace_back(
                    DNNL_ARG_ATTR_SCALES | argument,
                    memory({{memory::dim(scales->size())}, memory::data_type::f32, tag::a}, engine,
                           scales->data()));
#endif
        // The C call spares the peer the building of this list on every run.
        std::vector<dnnl_exec_arg_t> arguments;
        arguments.reserve(arrays.size());
        for (auto &[number, array] : arrays)
            arguments.push_back({number, array.get()});
        return [primitive = dnnl::matmul(plan), stream, room, arrays, arguments](size_t) {
            dnnl_primitive_execute(primitive.get(), stream.get(), int(arguments.size()),
                                   arguments.data());
        };
    }

    bool agree() const
    {
        float largest = 0, error = 0;
        for (size_t i = 0; i < shape.rows * shape.columns; i++) {
            largest = std::max(largest, std::fabs(theirs.data[i]));
            error = std::max(error, std::fabs(ours.data[i] - theirs.data[i]));
        }
        return largest > 0 && error <= largest * 1e-5F;
    }
};

std::string job_name(const char *kind, Shape shape)
{
    return std::string("matmul ") + kind + std::to_string(shape.rows) + "x" +
           std::to_string(shape.columns) + "x" + std::to_string(shape.depth);
}

template <class A> void beside_peer(Shape shape, Form form, double floor)
{
    std::string job = job_name(form == Form::packed  ? ""
                               : form == Form::plain ? "b "
                                                     : "b.T ",
                               shape);
    if (!wanted(job, name_of<A>(), shape.rows * shape.columns)) return;
    Product<A> product(shape, form);
    compare({job, name_of<A>(), "oneDNN, prepacked", shape.rows * shape.columns, 1, floor,
             [&](size_t) { product.run(product.ours); }, product.peer(),
             [&] { return product.agree(); }});
}

// Against the C library's fastest pass over the same bytes.
template <class A> void beside_read(Shape shape, Form form)
{
    std::string job = job_name(form == Form::plain ? "read b " : "read b.T ", shape);
    if (!wanted(job, name_of<A>(), shape.rows * shape.columns)) return;
    Product<A> product(shape, form);
    product.peer()(0);
    const Array<char> bytes(shape.columns * shape.depth * sizeof *product.b.data, 1);
    const void *volatile found = nullptr;
    compare({job, name_of<A>(), "memchr", shape.rows * shape.columns, 1, 0.8,
             [&](size_t) { product.run(product.ours); },
             [&](size_t) { found = std::memchr(bytes.data(), 0, bytes.size()); },
             [&] { return !found && product.agree(); }});
}

template <class A> void on_two_threads(Shape shape)
{
    std::string job = job_name("2 threads ", shape);
    if (!wanted(job, name_of<A>(), shape.rows * shape.columns)) return;
    Product<A> product(shape, Form::packed);
    auto with_threads = [&product](int threads, const Matrix<float> *out) {
        return [&product, threads, out](size_t) {
            require(riffle_set_threads(threads));
            product.run(*out);
        };
    };
    compare({job, name_of<A>(), "one thread", shape.rows * shape.columns, 1, 1.7,
             with_threads(2, &product.ours), with_threads(1, &product.theirs),
             [&] { return product.agree(); }});
    require(riffle_set_threads(1));
}

template <class A> void compare_type()
{
    for (Shape shape : {Shape{16, 16, 16},  {64, 64, 64},    {256, 256, 256},   {1024, 1024, 1024},
                        {2048, 2048, 2048}, {37, 53, 71},    {333, 777, 555},   {1000, 1000, 32},
                        {2000, 10, 500},    {2000, 24, 500}, {2000, 16, 500},   {2000, 14, 64},
                        {2000, 40, 100},    {2000, 1, 500},  {100, 100, 10000}, {1, 512, 512},
                        {1, 4096, 4096},    {4, 4096, 4096}, {16, 4096, 4096},  {128, 4096, 4096}})
        beside_peer<A>(shape, Form::packed, 0.85);
    for (Form form : {Form::plain, Form::transposed}) {
        beside_peer<A>({1024, 1024, 1024}, form, 0);
        beside_read<A>({1, 8192, 8192}, form);
    }
    on_two_threads<A>({256, 256, 256});
    on_two_threads<A>({1024, 1024, 1024});
}

const Group products([] {
    compare_type<float>();
    compare_type<int8_t>();
    compare_type<uint8_t>();
    // A search: queries times a base that stays as it is.
    beside_read<int8_t>({1, 200000, 384}, Form::transposed);
    for (size_t queries : {1, 4, 16, 64})
        beside_peer<int8_t>({queries, 200000, 384}, Form::transposed, 0.85);
});
} // namespace
