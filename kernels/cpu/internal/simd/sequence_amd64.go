package simd

func nativeSequence(s *Set) *SequenceSet {
	switch s {
	case &avx2:
		return &SequenceSet{largerAVX2, logisticAVX2, candidateAVX2, blendAVX2, gateSlopesAVX2, maxPlusAVX2, sumExpAVX2, spreadAVX2}
	case &avx512:
		return &SequenceSet{largerAVX512, logisticAVX512, candidateAVX512, blendAVX512, gateSlopesAVX512, maxPlusAVX512, sumExpAVX512, spreadAVX512}
	}
	return nil
}
