from rngcert_conformance.adapters.xla import instructions

HLO = """
HloModule m, entry_computation_layout={(s64[])->(f32[16,48]{1,0})}

ENTRY %main (param: s64[]) -> (f32[16,48]) {
  %id = u32[] partition-id()
  %whole = f32[64,48]{1,0:T(8,128)} all-gather(f32[16,48]{1,0} %part), dimensions={0}
  ROOT %t = (u32[2]{0}, /*index=1*/f32[16,48]{1,0}) tuple(u32[2]{0} %a, f32[99,99]{1,0} %b)
}
"""


def test_instructions_have_the_size_of_their_largest_output():
    assert instructions(HLO) == [("partition-id", 1), ("all-gather", 3072), ("tuple", 768)]
