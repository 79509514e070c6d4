"""Citations and terms of the training datasets, keyed by their names in a manifest's `trained_on`."""

CREDITS = {
    "SHREC'17": (
        "Q. De Smedt, H. Wannous, J.-P. Vandeborre, J. Guerry, B. Le Saux and D. Filliat, \"SHREC'17 Track: 3D Hand "
        'Gesture Recognition Using a Depth and Skeletal Dataset", 3DOR 2017, doi:10.2312/3dor.20171049. It states no '
        "licence, so its terms for these weights are unconfirmed."
    ),
    "SHREC'22": (
        'M. Emporio, A. Caputo, A. Giachetti et al., "SHREC 2022 track on online detection of heterogeneous gestures", '
        'Computers & Graphics 107, 2022. It is offered "for further research".'
    ),
    "NVGesture": (
        'P. Molchanov et al., "Online Detection and Classification of Dynamic Hand Gestures with Recurrent 3D '
        'Convolutional Neural Networks", CVPR 2016, tracked by Geffen-Cooper/Gesture_Recognition. Its terms are '
        "unconfirmed."
    ),
    "SFINGE 3D": (
        'A. Caputo, A. Giachetti, F. Giannini, K. Lupinetti, M. Monti, M. Pegoraro and A. Ranieri, "SFINGE 3D: A novel '
        "benchmark for online detection and recognition of heterogeneous hand gestures from 3D fingers' "
        'trajectories", Computers & Graphics, 2020. Its terms are unconfirmed.'
    ),
    "DGS-30": "German Sign Language from Tachionstrahl/SignLanguageRecognition, Apache-2.0.",
    "Webcam streams": "Cued recordings from Jxshyz/Gesture_Recognition, Apache-2.0.",
    "Webcam takes": (
        "Takes from XUranus/AirGesture (MIT), and from kairess/gesture-recognition, jjunehee/BrnoProject, "
        "lee1234435/gesture-recognition and jeremylibretti/ScarletWitch (Apache-2.0)."
    ),
}
