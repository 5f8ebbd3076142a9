import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ascsim.errors import InvalidInput
from ascsim.toolchain.rewrite import rewrite

MARKER = '# 1 "/home/user/a.asc"\n'


def squeezed(text):
    return "".join(rewrite(MARKER + text).text.removeprefix(MARKER).split())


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
    assert f"KERNEL_TYPE_AIV_ONLY,1,1,{mode},nullptr" in squeezed(f"{qualifier} __global__ __vector__ void k() {{}}")


def test_operators_in_the_configuration_stay_whole():
    assert "configure(n >> 1, a->b, c && d)" in rewrite(MARKER + "k<<<n >> 1, a->b, c && d>>>();").text


@pytest.mark.parametrize(
    "text",
    ['"k<<<1>>>()"', 'R"x(k<<<1>>>() )" __global__)x"', '\'"\'; "<<<"', "1'000; \"'<<<\"", "operator<<<T>(a, b)"],
)
def test_literals_and_operators_are_left_alone(text):
    assert rewrite(MARKER + text).text == MARKER + text


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from([" ", "\n", "\n\n ", "\t"]), min_size=30, max_size=30))
def test_every_line_stays_where_it_was(gaps):
    words = "__global__ __mix__ ( 1 , 2 ) void k ( int a ) { FIRST ; } k <<< 1 , 0 , s >>> ( SECOND ) ; THIRD".split()
    text = MARKER + "".join(word + gap for word, gap in zip(words, gaps, strict=True))
    result = rewrite(text).text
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
        ("__global__ void k() {}", "AIV_ONLY"),
        ("__global__ void k() { int A1 = 0; Add(a, b, c, A1); }", "AIV_ONLY"),
        ("void f() { Mmad(a); } __global__ void k() { f(); }", "AIC_ONLY"),
        ("void unused() { Mmad(a); } __global__ void k() { Add(a); }", "AIV_ONLY"),
        (
            "namespace n { template <class T> struct Op { void Run(); TBuf<TPosition::VECCALC> b; }; "
            "template <class T> void Op<T>::Run() { Fixpipe(a); } } __global__ void k() { n::Op<int>().Run(); }",
            "MIX_AIC_1_2",
        ),
    ],
)
def test_kernel_type_is_stated_or_deduced(text, expected):
    [kernel] = rewrite(MARKER + text).kernels
    assert (kernel.name, kernel.type) == ("k", expected)


@pytest.mark.parametrize("text", ["\nk<<<1, 0>>(a);", "\nk<<<1>>>(a;", "\n__global__ __mix__(2, 2) void k() {}"])
def test_a_malformed_construct_names_its_line(text):
    with pytest.raises(InvalidInput, match=r"a\.asc:2: error"):
        rewrite(MARKER + text)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from("<<< >>> < > ( ) { } [ ] ; , :: . k __global__ __mix__ inline \" '".split())))
def test_any_soup_is_rewritten_or_refused(words):
    try:
        assert rewrite(MARKER + " ".join(words)).text.startswith(MARKER)
    except InvalidInput as error:
        assert "a.asc:1" in str(error)
