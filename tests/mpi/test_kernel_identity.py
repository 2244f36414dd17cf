"""A resume never gives one kernel another's results, and keeps them if the code is the same."""

from harness import BIN

RUN = {"GRUPPETTO_OPTIONS": "-n 1 --out run --resume=force"}


def test_the_same_build_knows_every_kernel_again(farm):
    first = farm.call("unedited", env=RUN).out
    calls = farm.lines("log")
    assert farm.call("unedited", env=RUN).out == first and farm.lines("log") == calls
    assert first.splitlines()[:3] == ["square 9", "twin 6", "times<10> 30"]


def test_a_changed_build_keeps_the_results_only_of_kernels_that_it_can_tell(farm):
    farm.call("unedited", env=RUN)
    (farm.folder / "log").unlink()
    job = farm.call("edited", env=RUN)
    expected = ["cube 27", "other twin -3", "times<100> 300", "kept 4", "retyped 1.5"]
    assert job.out.splitlines() == expected
    assert farm.lines("log") == ["cube"] and "their tasks run again" in job.err


def test_a_stripped_program_with_another_build_id_resumes_with_its_lambdas(farm):
    resume = {"GRUPPETTO_OPTIONS": "-n 1 --out run --resume"}
    first = farm.call("unedited", env=resume).out
    calls = farm.lines("log")
    farm.call("objcopy", "--dump-section", ".note.gnu.build-id=id", BIN / "unedited", "copy")
    note = (farm.folder / "id").read_bytes()
    farm.write("id", note[:-1] + bytes([note[-1] ^ 1]))
    farm.call("objcopy", "--strip-all", "--update-section", ".note.gnu.build-id=id", "copy")
    job = farm.call("./copy", env=resume)
    assert job.out == first and farm.lines("log") == calls and "changed" not in job.err

    program = (farm.folder / "copy").read_bytes()
    farm.write("copy", program.replace(b"other twin", b"other twig"))
    assert "the program has changed" in farm.call("./copy", env=resume, code=2).err


MODEL = """#include <math.h>
double rate = 1.5;
double model(double x) { return sin(rate * x) + 2; }
"""


def resume_with_library(farm, folder, source, *flags, has_sections=True):
    """Builds a library of the user's, and resumes a program that has loaded it."""
    (farm.folder / folder).mkdir()
    library = farm.folder / folder / "libmodel.so"
    build = ["cc", "-O2", "-shared", "-fPIC", f"-Wl,--build-id,-rpath,{library.parent}", *flags]
    farm.call(*build, farm.write(f"{folder}/model.c", source), "-lm", "-o", library)
    if not has_sections:
        with open(library, "r+b") as file:
            for place, size in [(0x28, 8), (0x3C, 4)]:  # of e_shoff, and of e_shnum and e_shstrndx
                file.seek(place)
                file.write(bytes(size))
    env = {"GRUPPETTO_OPTIONS": "--serial --out run --resume", "LD_PRELOAD": str(library)}
    job = farm.call("unedited", env=env, code=None)
    assert (job.code, "libmodel.so has changed" in job.err) in [(0, False), (2, True)], job.err
    return job.code == 0


def test_a_rebuild_resumes_unless_it_changes_code_or_data(farm):
    assert resume_with_library(farm, "first", MODEL)
    calls = farm.lines("log")
    assert resume_with_library(farm, "debug", MODEL, "-g")
    assert resume_with_library(farm, "a-longer-name-of-a-folder", "// A comment.\n" + MODEL, "-g3")
    assert resume_with_library(farm, "stripped", MODEL, "-s")
    edits = [("1.5", "1.25"), ("+ 2", "+ 3"), ("+ 2", "- 2"), ("sin", "cos")]
    for number, edit in enumerate(edits):
        assert not resume_with_library(farm, f"edit{number}", MODEL.replace(*edit))
    assert farm.lines("log") == calls


def test_a_catch_of_another_type_is_a_change(farm):
    source = """void (*work)();
        struct One {};
        struct Two {};
        void both() { try { work(); } catch (One&) { work(); } catch (Two&) {} }
        int model() { try { work(); } catch (One&) { return 3; } return 0; }"""
    assert resume_with_library(farm, "one", source, "-xc++")
    assert resume_with_library(farm, "debug", source, "-xc++", "-g")
    edited = source.replace("(One&) { return 3", "(Two&) { return 3")
    assert not resume_with_library(farm, "two", edited, "-xc++")


def test_without_a_hash_of_its_code_only_the_same_build_resumes(farm):
    """Nor do the runs of version 0.1.0 have that hash."""
    assert resume_with_library(farm, "one", MODEL, has_sections=False)
    (farm.folder / "one").rename(farm.folder / "old")
    assert not resume_with_library(farm, "one", MODEL, "-g")
    (farm.folder / "one").rename(farm.folder / "debug")
    assert resume_with_library(farm, "one", MODEL)
