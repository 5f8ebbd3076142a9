import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ascsim.errors import InvalidInput
from ascsim.isa import DEFAULT_ARCH
from ascsim.toolchain.rewrite import Plan, for_running, kernels_of, matches_on_spaces
from ascsim.toolchain.source import Source

MARKER = '# 1 "/home/user/a.asc"\n'


def rewrite(text):
    kernels = kernels_of(source := Source(text), DEFAULT_ARCH)
    return for_running(source, Plan(kernels, {kernel.name: "AIV_ONLY" for kernel in kernels}))


def squeezed(text):
    return "".join(rewrite(MARKER + text).removeprefix(MARKER).split())


@pytest.mark.parametrize(
    "callee",
    ["k", "ns::k", "::k", "k<float>", "k<A<B<int>>, (1 > 2)>", "ns::Outer<int>::k<3>", "table[i]", "(*pointer)", "o.k"],
)
@pytest.mark.parametrize("before", ["", "if (a > b)", "return", "else", "x = 1;"])
def test_launch_finds_its_callee(before, callee):
    expected = f"{before}(::ascsim::configure(n >> 1, 0, s), {callee}(f(a), b));"
    assert squeezed(f"{before} {callee}<<<n >> 1, 0, s>>>(f(a), b);") == "".join(expected.split())


@pytest.mark.parametrize(
    ("qualifier", "mode"), [("", "0"), ("__schedmode__(1)", "(1)"), ("__schedmode__(A|B)", "(A|B)")]
)
def test_the_schedule_mode_goes_into_the_launch(qualifier, mode):
    assert f"KERNEL_TYPE_AIV_ONLY,1,1,{mode},ascsim_system" in squeezed(
        f"{qualifier} __global__ __vector__ void k() {{}}"
    )


def test_operators_in_the_configuration_stay_whole():
    assert "configure(n >> 1, a->b, c && d)" in rewrite(MARKER + "k<<<n >> 1, a->b, c && d>>>();")


@pytest.mark.parametrize(
    "text",
    ['"k<<<1>>>()"', 'R"x(k<<<1>>>() )" __global__)x"', '\'"\'; "<<<"', "1'000; \"'<<<\"", "operator<<<T>(a, b)"],
)
def test_literals_and_operators_are_left_alone(text):
    assert rewrite(MARKER + text) == MARKER + text


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from([" ", "\n", "\n\n ", "\t"]), min_size=30, max_size=30))
def test_every_line_stays_where_it_was(gaps):
    words = "__global__ __mix__ ( 1 , 2 ) void k ( int a ) { FIRST ; } k <<< 1 , 0 , s >>> ( SECOND ) ; THIRD".split()
    text = MARKER + "".join(word + gap for word, gap in zip(words, gaps, strict=True))
    result = rewrite(text)
    for word in ("FIRST", "SECOND", "THIRD"):
        assert result[: result.index(word)].count("\n") == text[: text.index(word)].count("\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("__vector__ __global__ void k() {}", "AIV_ONLY"),
        ('extern "C" __global__ __cube__ void k() {}', "AIC_ONLY"),
        ("template <class T> __global__ __mix__(1, 1) void k(T a) {}", "MIX_AIC_1_1"),
        ("__schedmode__(1) __global__ __mix__(0,1) void k() {}", "MIX_AIV_1_0"),
        ("__global__ void k() { KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2); }", "MIX_AIC_1_2"),
        ("__global__ void k() { KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_VECTOR_CORE); }", ""),
        ("__global__ void k() {}", ""),
    ],
)
def test_a_stated_kernel_type_is_read(text, expected):
    [kernel] = kernels_of(Source(MARKER + text), DEFAULT_ARCH)
    assert (kernel.name, kernel.type) == ("k", expected)


@pytest.mark.parametrize("text", ["\nk<<<1, 0>>(a);", "\nk<<<1>>>(a;", "\n__global__ __mix__(2, 2) void k() {}"])
def test_a_malformed_construct_names_its_line(text):
    with pytest.raises(InvalidInput, match=r"a\.asc:2: error"):
        rewrite(MARKER + text)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from("<<< >>> < > ( ) { } [ ] ; , :: . k __global__ __mix__ inline \" '".split())))
def test_any_soup_is_rewritten_or_refused(words):
    try:
        assert rewrite(MARKER + " ".join(words)).startswith(MARKER)
    except InvalidInput as error:
        assert "a.asc:1" in str(error)


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("struct Bare<__gm__ T> {};", True),
        ("bool b = is_same_v<Pair<A, B>, __ubuf__ float*>;", True),
        ("auto p = reinterpret_cast<__gm__ float*>(x);", False),
        ("void f(Tensor<T> a, __gm__ float* b) { if (n < m) g((__gm__ int*)b); }", False),
    ],
)
def test_an_address_space_in_a_template_argument_is_seen(text, matches):
    assert matches_on_spaces(Source(MARKER + text)) == matches


def test_functions_are_told_from_classes_and_from_each_other():
    source = Source(
        MARKER + "namespace n { template <class T, int N = f(1)> struct alignas(8) A : B<T> { "
        "__aicore__ A(int a) : x{a}, y(a) { if (a) {} } int host() const { return 1; } }; } int main() { g(); }"
    )
    found = [(source.spelled(each.body)[:6], each.is_for_device) for each in source.definitions]
    assert found == [("{ if (", True), ("{ retu", False), ("{ g();", False)]
