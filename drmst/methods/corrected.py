from drmst.methods.two_stage import golden as corrected
