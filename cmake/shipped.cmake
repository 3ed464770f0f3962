# What the programs look for beside bin/. The build folder has links to it.

set(shipped_folders models recipes services/web/page)
file(GLOB dictionaries ${CMAKE_PREFIX_PATH}/share/dcmtk-*/dicom.dic
                       ${CMAKE_PREFIX_PATH}/share/dcmtk-*/private.dic)
set(ocr_model ${CMAKE_PREFIX_PATH}/share/tessdata/eng.traineddata)

# DejaVu has the scripts of Europe and the Near East. These have the others in which names are kept.
set(fonts DejaVuSans DejaVuSans-Bold)
foreach(script Arabic Bengali CanadianAboriginal Cherokee CJKsc Ethiopic Gurmukhi Kannada Khmer
               Malayalam Oriya Sinhala Tamil Telugu Thaana Thai)
  list(APPEND fonts NotoSans${script}-VF)
endforeach()
list(APPEND fonts NotoSerifDevanagari-VF NotoSerifGujarati-VF NotoSerifTibetan-VF)
list(TRANSFORM fonts REPLACE .+ ${CMAKE_PREFIX_PATH}/fonts/\\0.ttf)

function(link_into folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  foreach(path ${ARGN})
    cmake_path(ABSOLUTE_PATH path)
    cmake_path(GET path FILENAME name)
    file(CREATE_LINK ${path} ${PROJECT_BINARY_DIR}/${folder}/${name} SYMBOLIC)
  endforeach()
endfunction()
link_into(. ${shipped_folders} ${dictionaries} ${FFMPEG})
link_into(ocr ${ocr_model})
link_into(fonts ${fonts})
